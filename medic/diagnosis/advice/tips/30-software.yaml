# Packages, drivers, files and models.

- for: [dependency, model_load]
  specific:
    - say: "`{module}` is missing. Add the package `{module:pip}` to the image, or to the packages that the job installs."
      find: &module ["No module named '?(?P<module>[\\w.]*\\w)"]
      unless: [notebook]
      command: pip install {module:pip}
      final: true
    - say: "`{module}` is missing. Run `%pip install \"{module:pip}\"`, which uses the kernel's Python, and restart the kernel."
      find: *module
      when: [notebook]
      final: true
    - say: "`google.cloud.{name}` is missing. Install the package `{name:google}`."
      find: ["cannot import name '(?P<name>\\w+)' from 'google\\.cloud'"]
      command: pip install {name:google}
      final: true
    - say: >-
        The installed `{package:pip}` has no module `{package}.{part}`. Pin the version that the
        code was written for, or that saved the model.
      find: &submodule ["No module named '?(?P<package>\\w+)\\.(?P<part>[\\w.]*\\w)"]
      final: true
    - say: >-
        Python found `{package}`, but not `{package}.{part}`. If it is a library, pin a version that
        has it. If it is your own code, check that the image or the package includes that folder.
      find: *submodule
      unless_found: named '?google\.
      final: true
    - say: No Google client library is installed. Install the one that the failing line imports, such as `google-cloud-storage`.
      find: ["No module named '?google(\\.cloud)?('|$)"]
      final: true
    - say: >-
        Python cannot find `{module}`. If it is your own code, check that it is in the image or the
        package, and on the path from the working directory. If not, install its package.
      find: *module
      final: true
    - say: The image lacks `{file}`. On Debian or Ubuntu, the package `{file:apt}` has it.
      find: &files
        - '(?P<file>lib[\w.+-]+): cannot open shared'
        - '(?P<file>[\w.+-]+): (?:command )?not found'
        - 'exec: \W+(?P<file>[\w./+-]+)\W+ executable file'
        - "No such file or directory: '(?P<file>[\\w+-]+)'"
      command: apt-get update && apt-get install -y {file:apt}
      final: true

- for: [dependency]
  specific:
    - {say: "Add `{file}` to the image, or to its search path.", find: *files, final: true}
    - {say: "Install the R package `{name}` in the image.", find: ['no package called \W(?P<name>[\w.]+)'], final: true}
    - say: "`{package}` must be `{wanted}`, but the image has {present}."
      find:
        - '(?P<package>[\w.-]+)(?P<wanted>[<>=!~][^ ]*\d) is required for .* but found [\w.-]+==(?P<present>[\w.+]*\w)'
        - 'requires (?P<package>[\w.-]+) ?(?P<wanted>[<>=!~][^ ;]*\d)[^ ]*(?:;.*)? but you(?: have|''ll have) [\w.-]+ (?P<present>[\w.+]*\w)'
        - '\((?P<package>[\w.-]+) (?P<present>[\w.+]+) \(.*Requirement\.parse\(.[\w.-]+(?P<wanted>[<>=!~][^'']*)'
    - say: Some generated code is older than the installed protobuf. Pin `protobuf<3.21`, or upgrade the package that holds that code.
      find: ['Descriptors can ?not (not )?be created directly']
      final: true
    - say: "The installed `{package}` has no `{name}`: install a version that has it, or upgrade the code that uses it."
      find:
        - "module '?(?P<package>[\\w.]+)'? has no attribute '?(?P<name>\\w+)"
        - "Can't get attribute '(?P<name>\\w+)' on <module '(?P<package>[a-z][\\w.]*)'"
        - "cannot import name '(?P<name>\\w+)' from '(?P<package>[\\w.]+)'"
      final: true
    - say: "`{file}` was built against another version of a library. Install the build that matches."
      find: ['(?P<file>[\w.+-]+\.so[\d.]*): undefined symbol']
      final: true
    - say: >-
        `{library}` uses `{name}` of `{owner}`, which the installed version does not have. Upgrade
        `{library}`, or pin the package that should provide `{name}` to a version that has it.
      find: &attribute ["\\W(?P<owner>\\w+)\\W (?:object )?has no attribute \\W(?P<name>\\w+)"]
      unless_found: (Classifier|Regressor|Transformer|Encoder|Imputer|Scaler|Vectorizer|Pipeline)\W+object
      unless: [advised]
      final: true
    - say: >-
        `{owner}` has no `{name}` in the installed version. Pin the versions that the code was
        written for, or that saved the model.
      find: *attribute
      unless: [advised]
      final: true
    - say: >-
        `{function}` is called with more arguments than it takes, so its caller is newer than it.
        Upgrade the package that it comes from, or pin the caller's to an older version.
      find: ['(?P<function>[\w.]+)\(\) takes (?:from \d+ to )?\d+ positional arguments? but \d+ (?:were|was) given']
      final: true
    - say: The installed Transformers does not know the model type `{name}`. Upgrade it, or pass `trust_remote_code=True` for a model that has its own code.
      find: ['model type .(?P<name>[\w.-]+). but Transformers does not recognize']
      final: true
    - say: "No release of `{name}` fits this Python and platform: check the name, the pin and the index."
      find: ['(?:distribution found for|satisfies the requirement) (?P<name>\S+)']
      final: true
    - {say: "The installed version of a package has no `{name}`. Install a version that has it.", find: ["cannot import name '?(?P<name>\\w+)"], final: true}
    - say: A package needs `{version}`, which is newer than the image's system libraries. Use a newer base image, or an older build of the package.
      find: ['(?P<version>(?:GLIBC|GLIBCXX|CXXABI)_[\d.]+). not found']
      final: true
    - say: The error says what to install. Put that in the image, or in the packages that the job installs.
      find: ['please (run|install|upgrade|update)|pip3? install|not installed|is not available|installation']
      unless: [advised, notebook]
      unless_found: returned non-zero|failed to install
      final: true
    - say: A package could not be installed. The lines from pip just before this one say which, and why.
      find: ["failed to install|pip', 'install|setup\\.py"]
      unless: [advised]
      final: true
  general:
    - {say: "Pin versions that work together, and rebuild the image.", unless: [advised]}
  notebook:
    - Install packages with %pip, which uses the kernel's Python, and restart the kernel.

- for: [gpu_driver]
  specific:
    - {say: "The machine has no GPU. Add one, or run the program on the CPU.", when: [no_gpu], final: true}
    - {say: "The image lacks `{file}`, or it is not on LD_LIBRARY_PATH.", find: ['(?P<file>lib[\w.+-]+): cannot open shared']}
    - {say: "Install a build of the framework that includes `{sm}`.", find: ['CUDA capability (?P<sm>sm_\d+) is not']}
    - say: Something compiles CUDA code, and the image has no CUDA toolkit. Start from a `devel` CUDA image, or install a prebuilt wheel.
      find: ['CUDA_HOME|nvcc.*(not found|No such)|cannot find -lcu']
      final: true
    - say: The installed package was built without GPU support. Install its GPU build, or run it on the CPU.
      find: ['not (compiled|built|linked) with (CUDA|GPU)|not enabled in this build|(compiled|built) without (CUDA|GPU)']
      final: true
    - say: >-
        The machine has a GPU, but the program does not see it. Check that `CUDA_VISIBLE_DEVICES` does
        not hide it, and that `LD_LIBRARY_PATH` includes the driver in /usr/local/nvidia/lib64.
      find: [&sees_no_gpu 'no NVIDIA driver|no CUDA.capable device|No CUDA GPUs|only has: \[\]|libcuda\.so|No (supported )?GPUs? (backend )?(was |were )?found']
      when: [gpu]
      unless: [notebook]
      final: true
    - {say: "The program sees no GPU. Check that the machine has one attached, or run on the CPU.", find: [*sees_no_gpu], unless: [gpu, notebook], final: true}
    - say: The image's CUDA is newer than the machine's driver. Use a build of the framework for an older CUDA.
      find: ['driver on your system is too old|driver version is insufficient']
      unless: [notebook]
  general:
    - {say: Use an image whose CUDA build suits this GPU and its driver., unless: [advised]}
    - say: Check that the machine has a GPU attached.
      unless: [gpu, advised]
      unless_found: &saw_a_gpu 'capability|sm_\d|kernel image|too old|Ampere|or newer|bf16|bfloat16|fp8|flash|cudnn|DNN library|-lcuda'
  notebook:
    - {say: Check with nvidia-smi that a GPU is attached and its driver loads., unless_found: *saw_a_gpu}
    - Install a framework build that suits that driver.

- for: [data_missing]
  specific:
    - say: This library cannot open `gs://` paths. Give it `{uri:mounted}`, where Vertex AI mounts the bucket.
      find:
        - "(?:Errno 2\\]|No such file or directory|Unable to (?:find|open)|Repo id|Parent directory|non-existent directory).*?(?P<uri>gs:/[^\\s'\"]*[^\\s'\".,;:)])"
        - "(?P<uri>gs://[^\\s'\":]+): No such file or directory"
      when: [training]
      unless_found: tensorflow\.|gcsfs
      final: true
    - say: The folder `{folder}` does not exist. Create it before the program writes there, as with `os.makedirs`.
      find: ["non-existent directory: '(?P<folder>[^']+)'", 'Parent directory (?P<folder>\S+) does not exist']
      final: true
    - say: Check that `{path}` exists, and that whatever writes it has finished.
      find:
        - "(?:No such file or directory|not found|does not exist|No such object|No URLs matched|matching files for|in directory|Unable to find|Not found: (?:Table|Dataset)):? (?:filepath=)?b?['\"\\[`]?(?P<path>[^\\s'\"]*[/.][^\\s'\"]*[^\\s'\".,\\]`])"
        - "(?P<path>[\\w.~:-]*/[^\\s'\"`]*[^\\s'\".,:;`])['\"`]?[:;]? (?:does not exist|(?:was |is )?not found|is not a|No such file)"
        - "\\b(?P<path>(?:gs|s3|bq)://[^\\s'\"]*[^\\s'\".,;:)])"
    - say: The job does not see the files of the machine that submitted it. Put the file in the image, or in a bucket, which is under /gcs/.
      find: ["No such file or directory: '"]
      when: [training]
      unless_found: "'(/gcs/|/tmp/)|checkpoint|site-packages"
  general:
    - {say: "Check the path, and that the program that writes it has finished.", unless: [advised]}
  endpoint:
    - {say: "Check the model's artifact URI, and the layout of the files in it.", unless: [advised]}
  batch:
    - {say: "Check the job's input URIs and the model's artifact URI.", unless: [advised]}

- for: [model_load]
  specific:
    - say: Check that the model's artifacts include `{path}`.
      find: ["(?:No such file or directory|not found|does not exist|No such object|in directory):? b?['\"]?(?P<path>[^\\s'\"]*[/.][^\\s'\"]*[^\\s'\".,])"]
    - say: >-
        Since PyTorch 2.6, `torch.load` refuses most Python objects. If you trust the file, pass
        `weights_only=False`, or allow its classes with `torch.serialization.add_safe_globals`.
      find: [Weights only load failed|WeightsUnpickler]
      final: true
  general:
    - say: Check that the model's files are complete, and load them with the library versions that saved them.
      unless: [advised]
  endpoint: &did_not_load
    - say: Check that the artifacts are complete and have the right names and layout, and serve with the versions that saved them.
      unless: [advised]
      unless_found: &no_reason 'health|\bready|probe|timed? ?out|terminated|exited|root cause|failed to start|CannotStart'
      first_line: true
    - say: This line does not say why. Look for the first error in the container's own log.
      unless: [advised]
      find: [*no_reason]
      first_line: true
    - say: Check that the container answers its health route on AIP_HTTP_PORT.
      find: ['health|\bready|probe|timed? ?out|Model server (terminated|exited)|\bport\b']
      unless_found: 'exit_code: *[1-9]'
      first_line: true
  batch: *did_not_load
