"""The projects that diagnosis is compared with. Each is installed separately on first use."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

RESILIENCY = "nvidia-resiliency-ext==0.7.0"
CUSTODIAN = "c7n-gcp==0.4.52"

_HOME = Path(__file__).parents[2] / ".peers_cache" / str(sys.implementation.cache_tag)
# resiliency-ext has wheels for one platform and requires PyTorch, but its rules are plain Python.
_ANY_PLATFORM = ("--platform=manylinux_2_39_x86_64", "--python-version=3.12", "--only-binary=:all:")


def resiliency() -> Path:
    """Returns a folder from which NVIDIA's resiliency-ext can be imported."""
    return _installed(RESILIENCY, ["--no-deps", *_ANY_PLATFORM, RESILIENCY], ["httpx==0.29.0"])


def custodian() -> Path:
    """Returns a folder with Cloud Custodian for GCP and its dependencies."""
    return _installed(CUSTODIAN, [CUSTODIAN])


def _installed(name: str, *requests: Sequence[str]) -> Path:
    folder = _HOME / name
    if (done := folder / "installed").exists():
        return folder
    print(f"Installing {name} in {folder}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    for request in requests:
        command = [sys.executable, "-m", "pip", "install", "--compile", f"--target={folder}"]
        pip = subprocess.run([*command, *request], capture_output=True, text=True)
        if pip.returncode:
            sys.exit(
                f"{name} cannot be installed, and diagnosis is measured beside it. It needs pip "
                f"and a package index; --only picks other figures.\n{pip.stderr.strip()[-500:]}"
            )
    done.touch()
    return folder
