"""The one factory of Google's clients.

Each is imported and built on first use: Vertex's alone takes most of a second to load, and a
channel must not be opened before a function's server forks.

Vertex AI is called through v1beta1. Only that version shows every setting of a job or a deployed
model, such as Spot, flex start and scale to zero, and a copy made through v1 would lose them.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from medic.errors import InputError
from medic.model.config import FirestoreSettings

if TYPE_CHECKING:
    from google import genai
    from google.cloud import aiplatform_v1beta1, firestore, monitoring_v3, notebooks_v2
    from google.cloud.logging_v2.services.logging_service_v2 import LoggingServiceV2Client

    from medic.cloud.rest import Rest


class Clients:
    def __init__(
        self, override: str | None = None, storage: str | None = None, admin: str | None = None
    ) -> None:
        """The arguments are loopback addresses of test servers that replace Google's services.

        `override` replaces the gRPC services, `storage` replaces Cloud Storage, and `admin`
        replaces the other REST APIs.
        """
        self._admin = admin
        self._override = override
        self._storage = storage
        self._built: dict[tuple[str, str], Any] = {}
        self._lock = threading.RLock()

    def vertex(self, service: str, region: str) -> Any:
        """Returns the client of one of Vertex AI's services, such as `Job` or `Endpoint`."""
        return self._client("aiplatform_v1beta1", f"{service}ServiceClient", f"{region}-aiplatform")

    def endpoints(self, region: str) -> aiplatform_v1beta1.EndpointServiceClient:
        return cast("aiplatform_v1beta1.EndpointServiceClient", self.vertex("Endpoint", region))

    def notebooks(self) -> notebooks_v2.NotebookServiceClient:
        client = self._client("notebooks_v2", "NotebookServiceClient", "notebooks")
        return cast("notebooks_v2.NotebookServiceClient", client)

    def logging(self) -> LoggingServiceV2Client:
        # `logging.Client` is not used, because it calls the metadata server whatever its options.
        module = "logging_v2.services.logging_service_v2"
        client = self._client(module, "LoggingServiceV2Client", "logging")
        return cast("LoggingServiceV2Client", client)

    def monitoring(self) -> monitoring_v3.MetricServiceClient:
        client = self._client("monitoring_v3", "MetricServiceClient", "monitoring")
        return cast("monitoring_v3.MetricServiceClient", client)

    def storage(self) -> Any:
        def build() -> Any:
            if self._override and not self._storage:
                why = "endpoints.google names a test server, but endpoints.storage does not"
                raise InputError(why)
            options = {"api_endpoint": self._storage} if self._storage else None
            found = self._credentials(local=bool(self._storage))[0]
            client = import_module("google.cloud.storage").Client
            return client(project=None, credentials=found, client_options=options)

        return self._cached(("storage", ""), build)

    def rest(self) -> Rest:
        """Returns a new client each time, as a client gives up on a service that did not answer."""
        from medic.cloud.rest import Rest

        return Rest(self._rest_credentials(), self._admin)

    def gemini(self, project: str, location: str, timeout_seconds: float) -> genai.Client:
        """Returns a new client, which the caller must close. It never repeats a request."""
        from google import genai
        from google.genai.types import HttpOptions, HttpRetryOptions
        from google.oauth2.credentials import Credentials

        from medic.cloud.credentials import refresh

        found = self._rest_credentials()
        options = HttpOptions(
            api_version="v1",
            timeout=round(timeout_seconds * 1000),
            retry_options=HttpRetryOptions(attempts=1),
        )
        if self._admin:
            found = Credentials("none")  # This client does not accept anonymous credentials.
            options.base_url = f"{self._admin.rstrip('/')}/aiplatform"
            options.client_args = {"trust_env": False}
        elif not found.valid:
            refresh(found)  # The client's own refresh may wait for two minutes.
        return genai.Client(
            vertexai=True,
            credentials=found,
            project=project,
            location=location,
            http_options=options,
        )

    def _rest_credentials(self) -> Any:
        if self._override and not self._admin:
            raise InputError("endpoints.google names a test server, but endpoints.admin does not.")
        return self._credentials(local=bool(self._admin))[0]

    def firestore(self, settings: FirestoreSettings) -> firestore.Client:
        def build() -> firestore.Client:
            from google.cloud import firestore

            emulated = bool(os.environ.get("FIRESTORE_EMULATOR_HOST"))
            found, project = self._credentials(local=emulated)
            if not (settings.project or project or emulated):
                why = "the credentials name no project: set firestore.project in medic.yaml"
                raise InputError(why)
            return firestore.Client(settings.project or project, found, settings.database)

        return cast("firestore.Client", self._cached(("firestore", settings.database), build))

    def _client(self, module: str, name: str, service: str) -> Any:
        def build() -> Any:
            client = getattr(import_module(f"google.cloud.{module}"), name)
            if not self._override:
                options = {"api_endpoint": f"{service}.googleapis.com"}
                found = self._credentials(local=False)[0]
                return client(credentials=found, client_options=options)
            import grpc

            settings = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
            channel = grpc.insecure_channel(self._override, settings)
            transport = client.get_transport_class("grpc")
            return client(transport=transport(channel=channel, host=self._override))

        return self._cached((name, service), build)

    def _credentials(self, *, local: bool) -> Any:
        """Returns cached credentials, because loading them takes several metadata server calls."""
        from medic.cloud.credentials import credentials

        return self._cached(("credentials", str(local)), lambda: credentials(local=local))

    def _cached(self, key: tuple[str, str], build: Callable[[], Any]) -> Any:
        with self._lock:
            if key not in self._built:
                self._built[key] = build()
            return self._built[key]
