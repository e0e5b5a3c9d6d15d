"""Reads and validates a job of any kind from a user's file, which may hold anything."""

from medic.model.base import Json
from medic.model.signal import Kind
from medic.workloads.custom_job_files import JOB_FIELDS, as_custom_job
from medic.workloads.file_checks import check_json, check_types
from medic.workloads.kinds import kind_of
from medic.workloads.pipelines import check_pipeline, is_pipeline


def as_job(document: Json) -> Json | None:
    """The job of any kind that the document describes, if it is one."""
    if is_pipeline(document):
        check_pipeline(document)
    elif kind_of(document) is Kind.JOB:
        return as_custom_job(document)
    else:
        check_json(document)
        check_types(document, JOB_FIELDS)
    return document
