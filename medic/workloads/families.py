"""Jobs of one family are runs of one program: the same image, entry point and name stem."""

import re

from medic.model.base import Json, dig, digest
from medic.workloads.cmdline.batch_names import BatchNames, leaf, plain
from medic.workloads.cmdline.settings import Launch
from medic.workloads.jobs import pools, stem

# Dates, counters and hashes tell runs apart. Sizes, as in `llama-70b`, tell programs apart.
_RUN_MARK = re.compile(r"(run|v|try|[0-9]+t)?[0-9]+z?|(?=.*[0-9])[0-9a-f]{6,}")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LABEL = re.compile(r"(^|_)(name|id|seed|tag|date)$")
_DATE = re.compile(r"20[0-9]{2}-?(0[1-9]|1[0-2])-?[0-3][0-9]")


def family_of(job: Json) -> str | None:
    if not pools(job):
        return None
    pool = pools(job)[0]
    # A new tag, or a new version of a model, is the same program.
    program = re.sub(r"(:[^/@]*)?(@.*)?\Z", "", pool.image or job.get("model") or "", count=1)
    scripts = [command.script for command in Launch(pool).commands]
    entry = pool.program.get("pythonModule") or list(filter(None, scripts))
    return digest([program, entry, _without_marks(stem(job.get("displayName") or ""))])[:16]


def work_of(job: Json) -> str:
    """The same for two jobs that should take as long: a short trial differs from the real run."""
    parts = [
        (
            [pool.machine_spec.get(key) for key in ("acceleratorType", "acceleratorCount")],
            pool.has_tpus and pool.machine_spec,
            pool.replicas,
            [
                (plain(each.name), _amount(each.name, each.value))
                for each in Launch(pool).settings
                if not (BatchNames().role(each.name) or each.name.startswith("PYTORCH_"))
            ],
        )
        for pool in pools(job)
    ]
    rows = _without_marks(str(dig(job, "inputConfig") or ""))
    return digest([family_of(job), parts, rows])[:16]


def _amount(name: str, value: str) -> str | list[str]:
    """A value, less what only tells one run from the next."""
    is_label = _LABEL.search(leaf(name)) or "/" in value or _DATE.search(value)
    return _without_marks(value) if is_label else value


def _without_marks(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", _UUID.sub("", text.lower()))
    return [word for word in words if not _RUN_MARK.fullmatch(word)]
