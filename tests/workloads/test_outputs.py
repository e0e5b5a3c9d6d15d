import pytest

from medic.workloads.outputs import outputs, shared_place
from tests.support.specs import job, pool


def writing(*args, base=None):
    found = job(pool("n1-standard-8", *args))
    found["jobSpec"]["baseOutputDirectory"] = {"outputUriPrefix": base}
    return outputs(found)


@pytest.mark.parametrize(
    ("args", "places"),
    [
        (["--output-dir", "/gcs/acme/a/"], ["gs://acme/a"]),
        (["trainer.default_root_dir=gs://acme/a"], ["gs://acme/a"]),
        (["--model_dir=gs://acme/a"], ["gs://acme/a"]),
        (["--model_dir=gs://acme/a", "--results_path=gs://acme/b"], ["gs://acme/b"]),
        (["--output_table=acme:ml.scores"], ["bq://ml.scores"]),
        (["--bq_table=ml.rows", "--train_dir=gs://acme/a", "--checkpoint_path=gs://acme/b"], []),
        (["--init_checkpoint_dir=gs://acme/a", "--output=scores.csv"], []),
        (["--output_dir=gs://acme/$CLOUD_ML_JOB_ID"], []),
    ],
)
def test_what_a_job_writes_is_told_from_what_it_reads(args, places):
    assert writing(*args) == places


def test_a_base_output_directory_counts_unless_the_job_has_its_own_folder_in_it():
    assert shared_place(writing(base="gs://acme/a/"), writing("--output_dir=gs://acme/a"))
    first, second = (writing(f"--output_dir=gs://acme/a/{n}", base="gs://acme/a") for n in (1, 10))
    assert shared_place(first, second) is None


@pytest.mark.parametrize(("uri", "places"), [("bq://p.ml.out", ["bq://ml.out"]), ("bq://p.ml", [])])
def test_a_batch_prediction_shares_only_a_table_that_it_is_given(uri, places):
    assert outputs({"outputConfig": {"bigqueryDestination": {"outputUri": uri}}}) == places
