"""Guesses which kind of workload wrote a log, when nothing else says so."""

from collections.abc import Iterable, Iterator
from itertools import islice

from medic.model.evidence import LogLine
from medic.model.kinds import Workload
from medic.model.patterns import Regex

_ENTRIES_READ, _CHARS_HELD = 300, 8_000_000
_CHARS_READ = 2000

_TRAINING = Regex(
    r"workerpool\d|\bloss\b['\"]?[:=]|\b[Ee]poch \d|[Tt]rainer\b|\btrain\w*\.py|/(?:trl|verl)/"
)
"""Training may run a model server too, for example to generate samples, so these signs win."""
_SIGNS = {
    Workload.BATCH: Regex(r"Post request fails\. Cannot get predictions"),
    Workload.ENDPOINT: Regex(
        r"KV cache (?:usage|space|is needed|\()|cache blocks|gpu_memory_utilization|max_model_len"
        r"|desired GPU memory utilization|Too large swap space"
        r"|\bvllm[/.]|\bvLLM\b|\(APIServer|\bsglang/|#queue-req|--mem-fraction-static"
        r"|text_(?:generation|embeddings)_|--max-batch-|org\.pytorch\.serve|MODEL_LOG"
        r"|tensorflow_serving/|[Ss]ervable\b|tritonserver|model_(?:lifecycle|repository_manager)\.cc"
        r"|Engine ?[Cc]ore|ShardCannotStart|InferenceServerException|failed to load all models"
        r"|Prediction failed|Create Version failed|prediction\.vertexai\.goog|/v1/models/\w"
        r"|Uvicorn running|Starting gunicorn|Booting worker|WORKER TIMEOUT|Model server "
        r'|AIP_(?:HTTP_PORT|\w+_ROUTE)|"POST /\S*(?:[pP]redict|completions|generate)'
    ),
    Workload.NOTEBOOK: Regex(r"\d (?:Server|Notebook|Lab)App\]|jupyter\.service"),
}


def first_entries(log: Iterator[LogLine]) -> Iterator[LogLine]:
    """Yields enough of a log for a guess, and no more than can be held in memory."""
    room = _CHARS_HELD
    for entry in islice(log, _ENTRIES_READ):
        yield entry
        if (room := room - len(entry.text)) <= 0:
            return


def guessed_workload(start: Iterable[LogLine]) -> Workload:
    """`start` is the log's first entries. With no clear sign, the guess is training."""
    found = None
    for entry in start:
        text = entry.text[:_CHARS_READ]
        if entry.job or _TRAINING.search(text):
            return Workload.TRAINING
        found = found or next((each for each, sign in _SIGNS.items() if sign.search(text)), None)
    return found or Workload.TRAINING
