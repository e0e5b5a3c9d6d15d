"""What a pipeline logs. The payload has only the keys that are known from real entries."""

from google.cloud.aiplatform_v1beta1 import PipelineState

from medic.sandbox.billing import BILLING_ID
from medic.sandbox.logs import Logs
from medic.sandbox.world import Proto


def log_state(logs: Logs, job: Proto) -> None:
    _, number, _, region, _, run_id = job.name.split("/")
    name = job.pipeline_spec["pipelineInfo"]["name"]
    failed = job.state == PipelineState.PIPELINE_STATE_FAILED
    entry = {
        "resource": {
            "type": "aiplatform.googleapis.com/PipelineJob",
            "labels": {
                "resource_container": f"projects/{number}",
                "location": region,
                "pipeline_job_id": run_id,
            },
        },
        "severity": "ERROR" if failed else "INFO",
        "labels": {"pipeline_name": name, BILLING_ID: job.labels[BILLING_ID]},
        "jsonPayload": {
            "@type": "type.googleapis.com/google.cloud.aiplatform.logging.PipelineJobLogEntry",
            "pipelineName": name,
            "state": PipelineState(job.state).name,
        },
    }
    logs.add("aiplatform.googleapis.com%2Fpipeline_job_events", entry, trouble=failed)
