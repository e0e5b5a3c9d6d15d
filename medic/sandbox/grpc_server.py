"""Vertex AI, Workbench, Logging, Monitoring and Pub/Sub, on one plaintext gRPC port."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import grpc
from google import pubsub_v1
from google.api_core.exceptions import GoogleAPICallError
from google.cloud import aiplatform_v1beta1 as vertex
from google.cloud import notebooks_v2
from google.cloud.logging_v2.types import ListLogEntriesRequest, WriteLogEntriesRequest
from google.cloud.monitoring_v3 import ListTimeSeriesRequest
from google.iam.v1.iam_policy_pb2 import TestIamPermissionsRequest
from google.longrunning.operations_pb2 import GetOperationRequest, ListOperationsRequest

from medic.sandbox import v1
from medic.sandbox.activity import service_of
from medic.sandbox.batches import Batches
from medic.sandbox.collection import Collection
from medic.sandbox.endpoints import FakeEndpoints
from medic.sandbox.faults import Faults, InjectedError
from medic.sandbox.journal import Journal
from medic.sandbox.logs import Logs
from medic.sandbox.loopback import HOST
from medic.sandbox.metrics import Metrics
from medic.sandbox.pubsub import PubSub
from medic.sandbox.workbench import NotebookApi
from medic.sandbox.world import Proto

Route = Callable[[bytes, grpc.ServicerContext], bytes]


class Method(NamedTuple):
    service: str
    request_type: Any
    answer: Callable[[Proto], Proto]
    is_listed: bool = True
    """Whether calls to this method are recorded in `Sandbox.calls`."""

    @property
    def name(self) -> str:
        return str(self.request_type.__name__).removesuffix("Request")


def _job_methods(jobs: Collection) -> Iterator[Method]:
    kind = jobs.kind
    service = service_of(kind).replace(".v1.", ".v1beta1.")
    yield Method(service, getattr(vertex, f"Get{kind}Request"), jobs.serve_get)
    yield Method(service, getattr(vertex, f"List{kind}sRequest"), jobs.serve_list)
    if create := getattr(jobs, "serve_create", None):
        yield Method(service, getattr(vertex, f"Create{kind}Request"), create)
    if cancel := getattr(jobs, "serve_cancel", None):
        yield Method(service, getattr(vertex, f"Cancel{kind}Request"), cancel)


def _notebook_methods(notebooks: NotebookApi) -> Iterator[Method]:
    notebook = partial(Method, "google.cloud.notebooks.v2.NotebookService")
    yield notebook(notebooks_v2.GetInstanceRequest, notebooks.get_instance)
    yield notebook(notebooks_v2.ListInstancesRequest, notebooks.list_instances)
    yield notebook(notebooks_v2.StopInstanceRequest, notebooks.stop_instance)
    yield notebook(notebooks_v2.StartInstanceRequest, notebooks.start_instance)
    yield notebook(notebooks_v2.UpdateInstanceRequest, notebooks.update_instance)


def _pubsub_methods(pubsub: PubSub) -> Iterator[Method]:
    """Yields Pub/Sub's methods, which are left out of `Sandbox.calls`.

    They mostly carry the bot's messages to itself, which `PubSub.published` lists.
    """
    method = partial(Method, is_listed=False)
    subscriber = "google.pubsub.v1.Subscriber"
    yield method("google.pubsub.v1.Publisher", pubsub_v1.PublishRequest, pubsub.serve_publish)
    yield method(subscriber, pubsub_v1.PullRequest, pubsub.serve_pull)
    yield method(subscriber, pubsub_v1.AcknowledgeRequest, pubsub.serve_acknowledge)
    yield method("google.iam.v1.IAMPolicy", TestIamPermissionsRequest, pubsub.serve_permissions)


def methods(
    kinds: list[Collection],
    batches: Batches,
    endpoints: FakeEndpoints,
    logs: Logs,
    metrics: Metrics,
    notebooks: NotebookApi,
    pubsub: PubSub,
) -> list[Method]:
    def get_operation(request: Proto) -> Proto:
        return (notebooks if notebooks.owns(request.name) else endpoints).get_operation(request)

    def list_operations(request: Proto) -> Proto:
        return (endpoints if "/endpoints/" in request.name else notebooks).list_operations(request)

    endpoint = partial(Method, "google.cloud.aiplatform.v1beta1.EndpointService")
    logging = partial(Method, "google.logging.v2.LoggingServiceV2")
    return [
        *(method for jobs in kinds for method in _job_methods(jobs)),
        Method(
            "google.cloud.aiplatform.v1beta1.ModelService",
            vertex.GetModelRequest,
            batches.get_model,
        ),
        endpoint(vertex.GetEndpointRequest, endpoints.get_endpoint),
        endpoint(vertex.ListEndpointsRequest, endpoints.list_endpoints),
        endpoint(vertex.UpdateEndpointRequest, endpoints.update_endpoint),
        endpoint(vertex.DeployModelRequest, endpoints.deploy_model),
        endpoint(vertex.UndeployModelRequest, endpoints.undeploy_model),
        endpoint(vertex.MutateDeployedModelRequest, endpoints.mutate_deployed_model),
        Method("google.longrunning.Operations", GetOperationRequest, get_operation),
        Method("google.longrunning.Operations", ListOperationsRequest, list_operations),
        *_notebook_methods(notebooks),
        *_pubsub_methods(pubsub),
        logging(ListLogEntriesRequest, logs.list_log_entries),
        logging(WriteLogEntriesRequest, logs.write_log_entries),
        Method(
            "google.monitoring.v3.MetricService", ListTimeSeriesRequest, metrics.list_time_series
        ),
    ]


def routes(
    table: list[Method], faults: Faults, calls: list[tuple[str, Any]], journal: Journal
) -> dict[tuple[str, str], Route]:
    """Returns the handler of each method of each service."""

    def handle(method: Method, is_v1: bool, data: bytes, context: grpc.ServicerContext) -> bytes:
        kind = method.request_type
        is_wrapped = hasattr(kind, "pb")
        bare = kind.pb() if is_wrapped else kind
        request = v1.request(data, bare) if is_v1 else bare.FromString(data)
        if method.is_listed:
            calls.append((method.name, kind.wrap(request) if is_wrapped else request))

        def reply() -> bytes:
            if is_v1:
                v1.check(request)
            answer = method.answer(request)
            journal.note(method.name, request, answer)
            # Serialise under the lock, because the answer may be a service's live state.
            return v1.reply(answer) if is_v1 else bytes(answer.SerializeToString())

        try:
            return faults.around(method.name, reply)
        except InjectedError as fault:
            context.abort(grpc.StatusCode[fault.error], fault.message)
        except GoogleAPICallError as refusal:
            context.abort(refusal.grpc_status_code or grpc.StatusCode.UNKNOWN, refusal.message)

    return {
        (service, method.name): partial(handle, method, service != method.service)
        for method in table
        for service in (method.service, method.service.replace(".v1beta1.", ".v1."))
    }


@contextmanager
def serve(
    table: list[Method], faults: Faults, calls: list[tuple[str, Any]], journal: Journal
) -> Iterator[str]:
    """Runs the server, and yields its address."""
    handlers = [
        grpc.method_handlers_generic_handler(
            service, {name: grpc.unary_unary_rpc_method_handler(route)}
        )
        for (service, name), route in routes(table, faults, calls, journal).items()
    ]
    with ThreadPoolExecutor(8, "sandbox-grpc") as pool:
        # By default gRPC shares ports, so two sandboxes could answer each other's calls.
        options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", -1)]
        server = grpc.server(pool, handlers, options=options)
        port = server.add_insecure_port(f"{HOST}:0")
        server.start()
        try:
            yield f"{HOST}:{port}"
        finally:
            server.stop(grace=None).wait()
