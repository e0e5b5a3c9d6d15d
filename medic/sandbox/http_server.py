"""Google's REST APIs, tokeninfo, Slack and the clock, on one HTTP port."""

import json
import re
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message as Headers
from functools import partial
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import grpc
from google.api_core.exceptions import GoogleAPICallError, from_grpc_status, from_http_status

from medic.sandbox.admin import SERVICES, Admin
from medic.sandbox.block_kit import SlackError
from medic.sandbox.faults import Faults, InjectedError
from medic.sandbox.loopback import HOST
from medic.sandbox.quotas import PATH as QUOTA_PATH
from medic.sandbox.quotas import FakeQuotas
from medic.sandbox.slack import METHODS as SLACK_METHODS
from medic.sandbox.slack import FakeSlack
from medic.sandbox.storage import FakeStorage
from medic.sandbox.tokeninfo import tokeninfo
from medic.sandbox.world import Json, World, rfc3339

METHODS = (
    *("ListObjects", "GetBucket", "GetConsumerQuotaMetric", "tokeninfo"),
    *("response_url", "upload_url", *SLACK_METHODS),
    *SERVICES,
)


@dataclass
class Routes:
    world: World
    storage: FakeStorage
    slack: FakeSlack
    faults: Faults
    calls: list[tuple[str, Any]]
    admin: Admin
    quotas: FakeQuotas

    def answer(
        self, verb: str, target: str, headers: Headers, body: bytes
    ) -> tuple[int, Json | str]:
        url = urlsplit(target)
        match verb, unquote(url.path).split("/", 2)[1:]:
            case "GET", ["clock"]:
                with self.world.lock:
                    return 200, {"now": rfc3339(self.world.now)}
            case "GET", ["storage", path] if found := re.fullmatch("v1/b/([^/]+)/o", path):
                bucket, query = found[1], dict(parse_qsl(url.query))
                self.calls.append(("ListObjects", {"bucket": bucket, **query}))
                return self._google("ListObjects", lambda: self.storage.list_objects(bucket, query))
            case "GET", ["storage", path] if found := re.fullmatch("v1/b/([^/]+)", path):
                bucket = found[1]
                self.calls.append(("GetBucket", {"bucket": bucket}))
                return self._google("GetBucket", lambda: self.storage.get_bucket(bucket))
            case "GET", ["admin", _] if re.fullmatch(QUOTA_PATH, raw := url.path.split("/", 2)[2]):
                self.calls.append(("GetConsumerQuotaMetric", raw))
                describe = partial(self.quotas.describe, raw, url.query)
                return self._google("GetConsumerQuotaMetric", describe)
            case _, ["admin", path] if (service := path.partition("/")[0]) in SERVICES:
                self.calls.append((service, f"{verb} {path}"))
                return self._google(service, lambda: self.admin.answer(verb, path, url.query, body))
            case _, ["tokeninfo"]:
                return self._tokeninfo(f"{url.query}&{body.decode(errors='replace')}")
            case _, ["api", method] if method in SLACK_METHODS:
                return self._slack(method, url.query, headers, body)
            case _, ["api", _]:
                return 200, {"ok": False, "error": "unknown_method"}
            case "POST", ["actions", key]:
                return self._slack("response_url", "", headers, body, key)
            case "POST", ["upload", file_id]:
                return self._upload(file_id, body)
        return 404, {"error": f"The sandbox does not serve {verb} {url.path}"}

    def _google(self, method: str, call: Callable[[], Json]) -> tuple[int, Json]:
        try:
            return 200, self.faults.around(method, call)
        except InjectedError as fault:
            return _injected(fault)
        except GoogleAPICallError as refusal:
            return _google_error(refusal)

    def _tokeninfo(self, form: str) -> tuple[int, Json]:
        token = dict(parse_qsl(form)).get("access_token", "")
        self.calls.append(("tokeninfo", {"access_token": token}))
        try:
            return self.faults.around("tokeninfo", lambda: tokeninfo(self.world, token))
        except InjectedError as fault:
            return _injected(fault)

    def _upload(self, file_id: str, data: bytes) -> tuple[int, str]:
        """Receives a file.

        Unlike the Web API, it takes no token, and uses plain text and statuses.
        """
        self.calls.append(("upload_url", {"file_id": file_id, "length": len(data)}))
        if self.slack.down:
            return 503, "Service Unavailable"
        try:
            self.faults.around("upload_url", lambda: self.slack.uploads.receive(file_id, data))
        except InjectedError as fault:
            return int(fault.error) if fault.error.isdecimal() else 500, fault.message
        except SlackError as refusal:
            return 400, refusal.detail
        return 200, f"OK - {len(data)}"

    def _slack(
        self, method: str, query: str, headers: Headers, body: bytes, response_key: str = ""
    ) -> tuple[int, Json]:
        def call() -> Json:
            if response_key:
                return self.slack.respond(response_key, arguments)
            token = headers.get("Authorization", "").removeprefix("Bearer ")
            return self.slack.call(method, token or arguments.get("token", ""), arguments)

        try:
            arguments = _arguments(query, headers, body)
            self.calls.append((method, arguments))
            if self.slack.down and not response_key:
                return 503, {"ok": False, "error": "service_unavailable"}
            return 200, {"ok": True} | self.faults.around(method, call)
        except InjectedError as fault:
            if fault.error.isdecimal():
                error = "ratelimited" if fault.error == "429" else "internal_error"
                return int(fault.error), {"ok": False, "error": error}
            refusal = SlackError(fault.error)
        except SlackError as error:
            refusal = error
        reply: Json = {"ok": False, "error": refusal.error}
        if refusal.detail:
            reply["response_metadata"] = {"messages": [f"[ERROR] {refusal.detail}"]}
        return 404 if response_key else 200, reply


def _injected(fault: InjectedError) -> tuple[int, Json]:
    if fault.error.isdecimal():
        return _google_error(from_http_status(int(fault.error), fault.message))
    return _google_error(from_grpc_status(grpc.StatusCode[fault.error], fault.message))


def _google_error(error: GoogleAPICallError) -> tuple[int, Json]:
    code = int(error.code or 500)
    status = (error.grpc_status_code or grpc.StatusCode.UNKNOWN).name
    details = {"details": error.details} if error.details else {}
    return code, {"error": {"code": code, "message": error.message, "status": status, **details}}


def _arguments(query: str, headers: Headers, body: bytes) -> Json:
    try:
        is_json = body and headers.get_content_type() == "application/json"
        sent = json.loads(body) if is_json else dict(parse_qsl(body.decode()))
        return {**dict(parse_qsl(query)), **sent}
    except (ValueError, TypeError):
        raise SlackError("invalid_json") from None


class _Server(ThreadingTCPServer):
    """This is not an HTTPServer, because that looks up its own name in DNS."""

    daemon_threads = True
    request_queue_size = 128


def handler(routes: Routes) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, reply = routes.answer(self.command, self.path, self.headers, body)
            is_text = isinstance(reply, str)
            data = (str(reply) if is_text else json.dumps(reply)).encode()
            kind = "text/plain" if is_text else "application/json"
            self.send_response(status)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Content-Length", str(len(data)))
            if self.headers.get("Authorization") == f"Bearer {routes.slack.token}":
                self.send_header("x-oauth-scopes", ",".join(sorted(routes.slack.scopes)))
            if status == 429:
                self.send_header("Retry-After", str(routes.slack.retry_after))
            self.end_headers()
            self.wfile.write(data)

        def do_GET(self) -> None:
            self.do_POST()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return Handler


@contextmanager
def serve(routes: Routes) -> Iterator[str]:
    """Runs the server, and yields its address."""
    stopping = threading.Event()

    def accept() -> None:
        while not stopping.is_set():
            server.handle_request()

    with _Server((HOST, 0), handler(routes)) as server:
        port = server.server_address[1]
        thread = threading.Thread(target=accept, name="sandbox-http", daemon=True)
        thread.start()
        try:
            yield f"{HOST}:{port}"
        finally:
            # A last connection wakes the thread at once. `serve_forever` would wait for its next
            # poll.
            stopping.set()
            socket.create_connection((HOST, port)).close()
            thread.join()
