import re
from copy import deepcopy

import pytest
import yaml

from medic.errors import InputError
from medic.workloads.custom_job_files import as_custom_job

POOL = {"machineSpec": {"machineType": "n1-standard-4"}, "replicaCount": 1}


def test_a_described_job_comes_back_unchanged():
    job = {"name": "x/customJobs/1", "new_field": 1, "jobSpec": {"workerPoolSpecs": [POOL, {}]}}
    assert as_custom_job(deepcopy(job)) == job


@pytest.mark.parametrize(
    "config",
    [
        {"workerPoolSpecs": [POOL]},
        {"workerPoolSpecs": POOL},
        {
            "worker_pool_specs": {
                "machine_spec": {"machine_type": "n1-standard-4"},
                "replica_count": 1,
            }
        },
    ],
)
def test_a_config_file_is_wrapped_into_a_job(config):
    assert as_custom_job(config) == {"jobSpec": {"workerPoolSpecs": [POOL]}}


def test_label_keys_are_not_field_names():
    job = as_custom_job({"job_spec": {}, "labels": {"cost_centre": "a_b"}})
    assert job == {"jobSpec": {}, "labels": {"cost_centre": "a_b"}}


@pytest.mark.parametrize(
    "document",
    [{}, {"name": "x/endpoints/1"}, {"name": 3}, {"trialJobSpec": {"workerPoolSpecs": [POOL]}}],
)
def test_anything_else_is_no_job(document):
    assert as_custom_job(document) is None


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("jobSpec: []", "jobSpec must be a mapping"),
        ("{jobSpec: {}, labels: [a]}", "labels must be a mapping"),
        ("{jobSpec: {}, error: oom}", "error must be a mapping"),
        ("jobSpec: {workerPoolSpecs: 3}", "jobSpec.workerPoolSpecs must be a list"),
        ("workerPoolSpecs: [null]", "workerPoolSpecs[0] must be a mapping"),
        ("workerPoolSpecs: {replicaCount: two}", "[0].replicaCount must be a whole number"),
        ("workerPoolSpecs: {containerSpec: {args: [-b, 8]}}", "a string; put it in quotes"),
        ("jobSpec: {scheduling: {timeout: 2h}}", "timeout must be a number of seconds, like 3600s"),
        ("jobSpec: {scheduling: {timeout: 99999999999999999999s}}", "a number of seconds"),
        ("jobSpec: {experiment: 2026-01-01}", "jobSpec.experiment must be a JSON value"),
        ("jobSpec: {1: a}", "jobSpec must be a mapping whose keys are strings"),
        ("jobSpec: &loop {again: *loop}", "too deeply nested"),
    ],
)
def test_a_field_of_the_wrong_type_is_named(text, complaint):
    with pytest.raises(InputError, match=re.escape(complaint)):
        as_custom_job(yaml.safe_load(text))
