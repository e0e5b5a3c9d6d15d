import pytest

from medic.model import Bucket
from medic.workloads.buckets import MAX_BUCKETS, Distance, buckets_of, distance
from tests.support.usage import job, pool


def test_buckets_are_found_wherever_the_program_is_given_them():
    machines = pool(args=["--data=gs://rows/a,gs://rows/b", "cd /x\n/gcs/my.files/run.sh"])
    machines["containerSpec"]["env"] = [{"name": "CACHE", "value": "gs://warm_cache"}]
    writing = job(machines, baseOutputDirectory={"outputUriPrefix": "gs://runs/1"})
    assert buckets_of(writing) == ["rows", "my.files", "warm_cache", "runs"]


@pytest.mark.parametrize("text", ["gs://data-$ENV/x", "gs://data-${E}", "/src/gcs/tools", "gs://"])
def test_part_of_a_name_is_no_bucket(text):
    assert buckets_of(job(pool(args=[text]))) == []


def test_only_so_many_are_named():
    assert len(buckets_of(job(pool(args=[f"gs://part-{n}" for n in range(50)])))) == MAX_BUCKETS


@pytest.mark.parametrize(
    ("location", "kind", "region", "expected"),
    [
        ("us-central1-a", "zone", "us-central1", Distance.LOCAL),
        ("europe-west1", "region", "europe-west12", Distance.REMOTE),
        ("eur4", "dual-region", "europe-west4", Distance.LOCAL),
        ("nam4", "dual-region", "us-west1", Distance.REMOTE),
        ("eu", "multi-region", "europe-west4", Distance.SPREAD),
        ("eu", "multi-region", "europe-west2", Distance.REMOTE),
        ("eu", "dual-region", "us-east1", Distance.REMOTE),
        ("au", "dual-region", "australia-southeast1", Distance.UNKNOWN),
    ],
)
def test_a_bucket_is_near_only_where_its_data_is_sure_to_be(location, kind, region, expected):
    assert distance(Bucket(location, kind, "STANDARD"), region) is expected
