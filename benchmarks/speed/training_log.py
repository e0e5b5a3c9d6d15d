"""Generates the log of a distributed PyTorch job that runs out of GPU memory, from a seed."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from random import Random

_START = datetime(2026, 1, 5, 10, tzinfo=UTC)
_LAST_STEPS = 3
_SITE = "/opt/conda/lib/python3.11/site-packages"
_PACKAGES = ("numpy", "pyarrow", "tokenizers", "safetensors", "fsspec", "aiohttp", "regex", "peft")
_PROSE = (
    "the model should answer each question about this passage in plain words and "
    "give a reason for every claim that it makes when an error or a missing value is found"
)


def mixed(length: int, seed: int = 0) -> list[str]:
    """Returns `length` lines: every kind of line that a healthy job prints, and then a failure."""
    return _log(_HEALTHY, length, seed)


def steady(length: int, seed: int = 0) -> list[str]:
    """Like `mixed`, but with only progress lines before the failure."""
    return _log({_Job.progress: 1}, length, seed)


def troubled(length: int, seed: int = 0) -> list[str]:
    """Like `mixed`, but most lines are errors and tracebacks that the job survives."""
    return _log(_HEALTHY | {_Job.handled_traceback: 50, _Job.logged_error: 100}, length, seed)


def as_export(log: str) -> str:
    """Returns one entry for each line, newest first, like `gcloud logging read --format json`."""
    labels = {"job_id": "4569671626135699456", "project_id": "acme", "task_name": "workerpool0-0"}
    entries = [
        {
            "insertId": f"{number * 2654435761 % 16**12:012x}",
            "jsonPayload": {"levelname": "INFO", "message": line},
            "logName": "projects/acme/logs/workerpool0-0",
            "resource": {"labels": labels, "type": "ml_job"},
            "severity": "INFO",
            "timestamp": f"{_START + timedelta(milliseconds=70 * number):%Y-%m-%dT%H:%M:%S.%f}123Z",
        }
        for number, line in enumerate(log.splitlines())
    ]
    return json.dumps(entries[::-1], indent=2)


def _log(weights: dict["_Kind", int], length: int, seed: int) -> list[str]:
    job = _Job(seed)
    failure = [*job.failure()]
    lines = [*islice(job.lines(weights), length - len(failure) - _LAST_STEPS)]
    return [*lines, *islice(job.lines({_Job.progress: 1}), _LAST_STEPS), *failure]


class _Job:
    def __init__(self, seed: int) -> None:
        self._random = Random(seed)
        self._now = _START
        self._step = 0

    def lines(self, weights: dict["_Kind", int]) -> Iterator[str]:
        while True:
            (kind,) = self._random.choices(list(weights), list(weights.values()))
            self._now += timedelta(milliseconds=self._n(1, 900))
            yield from kind(self)

    def progress(self) -> Iterator[str]:
        self._step += self._n(1, 5)
        loss, rate, epoch = self._x(0.2, 3), self._x(1e-6, 3e-4), self._step / 9000
        yield self._one_of(
            f"{{'loss': {loss:.4f}, 'grad_norm': {self._x(0, 9)}, 'learning_rate': {rate}, "
            f"'epoch': {epoch:.2f}}}",
            f"{self._logger('INFO')}step {self._step} | loss {loss:.4f} | lr {rate:.2e} | "
            f"{self._n(4000, 9000)} tokens/s",
            f"[rank{self._n(0, 7)}]: Epoch {epoch:.0f} iteration {self._step}: "
            f"train_loss={loss:.5f} data_time={self._x(0, 1):.3f}",
        )

    def bar(self) -> Iterator[str]:
        self._step += 1
        share = self._step * 100 // 30_000 % 100
        drawn = ("█" * (share // 10) + self._one_of(*"▏▎▍▌▋▊▉")).ljust(10)
        yield (
            f"{share:3}%|{drawn}| {self._step}/30000 [{self._now:%M:%S}<{self._n(1, 9)}:"
            f"{self._n(10, 59)}:{self._n(10, 59)}, {self._x(1, 5):5.2f}it/s]"
        )

    def metrics(self) -> Iterator[str]:
        yield json.dumps(
            {
                "time": self._now.isoformat(),
                "global_step": self._step,
                "gpu_mem_gb": round(self._x(20, 39), 2),
                "samples_per_second": round(self._x(90, 140), 3),
                self._one_of("accuracy", "mean_squared_error", "loss"): round(self._x(0, 1), 5),
            }
        )

    def chatter(self) -> Iterator[str]:
        shard = f"gs://acme-data/corpus/train-{self._n(0, 1023):05}-of-01024.parquet"
        yield self._one_of(
            f"{self._logger('INFO')}Read {self._n(1000, 99999)} rows from {shard}",
            f"{self._logger('DEBUG')}prefetch queue holds {self._n(0, 64)} of 64 batches",
            f"[INFO|trainer.py:{self._n(2000, 4000)}] {self._now:%Y-%m-%d %H:%M:%S,%f}"[:-3]
            + f" >> Saving model checkpoint to /gcs/acme/run/checkpoint-{self._step}",
            f"I{self._now:%m%d %H:%M:%S.%f} {self._n(100, 999)} monitor.py:{self._n(10, 400)}] "
            f"GPU {self._n(0, 7)}: {self._n(60, 100)}% busy, {self._n(50, 80)} C",
            f"\x1b[34m\x1b[1mwandb\x1b[0m: Synced {self._n(1, 40)} files, {self._x(0, 90):.1f} MB",
        )

    def warning(self) -> Iterator[str]:
        where = f"{_SITE}/torch/utils/checkpoint.py:{self._n(50, 1500)}"
        yield from self._one_of(
            f"{where}: FutureWarning: `torch.cpu.amp.autocast(args...)` is deprecated. Please use "
            "`torch.amp.autocast('cpu', args...)` instead.\n  with torch.enable_grad(), context:",
            f"{where}: UserWarning: None of the inputs have requires_grad=True. Gradients will be "
            "None\n  warnings.warn(",
            f"{self._logger('WARNING')}Token indices sequence length is longer than the specified "
            f"maximum sequence length for this model ({self._n(4097, 9000)} > 4096)",
            f"{self._now:%Y-%m-%d %H:%M:%S.%f}: E external/local_xla/xla/stream_executor/cuda/"
            f"cuda_dnn.cc:{self._n(8000, 9999)}] Unable to register cuDNN factory: Attempting to "
            "register factory for plugin cuDNN when one has already been registered",
        ).split("\n")

    def nccl(self) -> Iterator[str]:
        rank, peer = self._n(0, 7), self._n(0, 7)
        yield f"cmle-training-{self._n(0, 3)}:{self._n(40, 99)}:{self._n(100, 999)} [{rank}] " + (
            self._one_of(
                f"NCCL INFO Channel {self._n(0, 23):02}/0 : {rank}[{rank}] -> {peer}[{peer}] "
                "via P2P/CUMEM/read",
                f"NCCL INFO comm 0x{self._n(16**11, 16**12):x} rank {rank} nranks 8 cudaDev {rank} "
                f"busId {self._n(16**3, 16**4):x} - Init COMPLETE",
            )
        )

    def pip(self) -> Iterator[str]:
        name, size = self._one_of(*_PACKAGES), f"{self._x(0, 40):.1f}"
        version = f"{self._n(0, 20)}.{self._n(0, 30)}.{self._n(0, 9)}"
        yield from self._one_of(
            f"Requirement already satisfied: {name}>={version} in {_SITE} (from trainer==0.1)",
            f"Collecting {name}=={version}\n"
            f"  Downloading {name}-{version}-cp311-cp311-manylinux_2_28_x86_64.whl ({size} MB)\n"
            f"     {'━' * 40} {size}/{size} MB {self._x(9, 200):.1f} MB/s eta 0:00:00",
        ).split("\n")

    def false_alarm(self) -> Iterator[str]:
        yield self._logger("INFO") + self._one_of(
            f"validation error: {self._x(0, 1):.4f} (best {self._x(0, 1):.4f})",
            f"Checked {self._n(100, 9999)} records: 0 failed, no errors",
            f"word error rate {self._x(2, 30):.2f}% on {self._n(100, 999)} utterances",
            f"Watchdog timeout is {self._n(600, 3600)} s, memory limit {self._n(64, 680)} GiB",
            f"Gradient overflow. Skipping step, reducing loss scale to {2 ** self._n(8, 16)}.0",
        )

    def sample(self) -> Iterator[str]:
        words = self._random.choices(_PROSE.split(), k=self._n(200, 900))
        yield f"{self._logger('INFO')}Sample {self._n(0, 10**6)} of the set: {' '.join(words)}"

    def logged_error(self) -> Iterator[str]:
        yield self._logger("ERROR") + self._one_of(
            f"Failed to decode image {self._n(0, 10**7)}.jpg: the file is truncated",
            f"Read of shard {self._n(0, 1023)} failed with 503 Service Unavailable",
            f"Connection reset by peer 10.0.{self._n(0, 255)}.{self._n(1, 254)}",
        )

    def handled_traceback(self) -> Iterator[str]:
        yield from self._traceback(
            f"[rank{self._n(0, 7)}]: ",
            self._one_of(
                f"KeyError: 'label_{self._n(0, 999)}'",
                f"ValueError: could not convert string to float: 'n/a {self._n(0, 999)}'",
                f"FileNotFoundError: [Errno 2] No such file or directory: '/d/{self._n(0, 9999)}'",
            ),
        )

    def failure(self) -> Iterator[str]:
        yield from self._traceback(
            "[rank3]: ",
            "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 3 has a "
            "total capacity of 39.38 GiB of which 1.12 GiB is free. Of the allocated memory 35.90 "
            "GiB is allocated by PyTorch, and 1.31 GiB is reserved by PyTorch but unallocated.",
        )
        launcher = "0105 11:20:07.310000 31 torch/distributed/elastic/multiprocessing/api.py"
        for process in range(64, 71):
            yield f"W{launcher}:897] Sending process {process} closing signal SIGTERM"
        yield f"E{launcher}:869] failed (exitcode: 1) local_rank: 3 (pid: 71) of binary: python"
        yield from self._traceback(
            "", "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:"
        )

    def _traceback(self, label: str, exception: str) -> Iterator[str]:
        yield f"{label}Traceback (most recent call last):"
        for path, function, source in (
            ("/app/trainer/task.py", "main", "trainer.train()"),
            (f"{_SITE}/transformers/trainer.py", "train", "return inner_training_loop("),
            (f"{_SITE}/transformers/trainer.py", "training_step", "out = model(**inputs)"),
            (f"{_SITE}/torch/nn/modules/module.py", "_call_impl", "return forward_call(*args)"),
        ):
            yield f'{label}  File "{path}", line {self._n(20, 3000)}, in {function}'
            yield f"{label}    {source}"
        yield label + exception

    def _logger(self, level: str) -> str:
        return f"{self._now:%Y-%m-%d %H:%M:%S,%f}"[:-3] + f" - trainer.task - {level} - "

    def _one_of(self, *texts: str) -> str:
        return self._random.choice(texts)

    def _n(self, low: int, high: int) -> int:
        return self._random.randint(low, high)

    def _x(self, low: float, high: float) -> float:
        return self._random.uniform(low, high)


_Kind = Callable[[_Job], Iterator[str]]
_HEALTHY: dict[_Kind, int] = {
    _Job.progress: 60,
    _Job.bar: 36,
    _Job.metrics: 20,
    _Job.chatter: 36,
    _Job.warning: 10,
    _Job.nccl: 16,
    _Job.pip: 8,
    _Job.false_alarm: 12,
    _Job.sample: 1,
}
"""How often each kind is printed, out of about 200."""
