import pytest

from medic.workloads.duplicates import likeness
from tests.support.specs import job, pool

ARGS = ["a.yaml", "--lr", "0.1", "--batch_size=32", "--output_dir=gs://b/1"]
FAILED = job(pool("n1-standard-8", *ARGS), name="ranker-0301")


def later(*args, name="ranker-0301", **options):
    return job(pool("n1-highmem-8", *args, **options), name=name)


@pytest.mark.parametrize(
    ("other", "alike"),
    [
        (later(*ARGS), "SAME"),
        (later(*ARGS, name="ranker-0302"), "SAME"),
        (later(*ARGS, image="eu.gcr.io/p/train:fix"), "MAYBE"),
        (later(*ARGS, name="ranker-0301-copy"), "MAYBE"),
        (later(*ARGS, "--fp16"), "MAYBE"),
        (later("a.yaml", "--lr=0.1", "--batch-size=8"), "MAYBE"),
        (later("a.yaml", "--lr=0.1", "--output_dir=gs://b/2"), "MAYBE"),
        (later("a.yaml", "--lr=0.2"), "OTHER"),
        (later("b.yaml", *ARGS[1:]), "OTHER"),
        (later(*ARGS, name="tagger"), "OTHER"),
        (later(*ARGS, name="old-ranker-0301"), "OTHER"),
        (later(*ARGS, image="eu.gcr.io/p/other"), "OTHER"),
    ],
)
def test_a_resubmission_is_told_from_other_work(other, alike):
    assert likeness(FAILED, other).name == alike


@pytest.mark.parametrize(
    ("flag", "alike"),
    [
        *(
            (flag, "MAYBE")
            for flag in (
                "resume_from_checkpoint",
                "model_dir",
                "checkpoint-dir",
                "output",
                "experiment_name",
            )
        ),
        *(
            (flag, "OTHER")
            for flag in ("holdout_path", "upstream_run_id", "model_path", "layers 2")
        ),
    ],
)
def test_where_it_writes_is_incidental_and_what_it_reads_is_not(flag, alike):
    first, second = (later(*f"--{flag} {value}".split()) for value in (4, 8))
    assert likeness(first, second).name == alike


def test_a_batch_prediction_is_the_same_work_only_on_the_same_input():
    def batch(uri):
        return {
            "displayName": "score",
            "model": "projects/1/locations/l/models/7",
            "inputConfig": {"gcsSource": {"uris": [uri]}},
            "dedicatedResources": {"machineSpec": {"machineType": "n1-standard-4"}},
        }

    assert likeness(batch("gs://in/monday"), batch("gs://in/monday"))
    other_model = batch("gs://in/monday") | {"model": "projects/1/locations/l/models/7@2"}
    assert likeness(batch("gs://in/monday"), other_model).name == "MAYBE"
    assert not likeness(batch("gs://in/monday"), batch("gs://in/tuesday"))
