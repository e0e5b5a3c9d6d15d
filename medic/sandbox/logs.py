"""Cloud Logging: its entries, the sink, ListLogEntries and WriteLogEntries."""

import json
import re
from collections import defaultdict, deque
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal

from google.api_core.exceptions import GoogleAPICallError, InvalidArgument, ResourceExhausted
from google.cloud.audit import audit_log_pb2  # type: ignore[import-untyped]  # noqa: F401
from google.cloud.logging_v2.types import ListLogEntriesResponse, WriteLogEntriesResponse
from google.logging.type.log_severity_pb2 import LogSeverity
from google.protobuf.json_format import ParseDict

from medic.sandbox import log_rules
from medic.sandbox.filters import Filter, Schema, paths, timestamp
from medic.sandbox.paging import Pages
from medic.sandbox.pubsub import PubSub
from medic.sandbox.world import MINUTE, SECOND, Json, Proto, World, rfc3339, whole_minute

_READS_PER_MINUTE = 60
_INDEXING = 30 * SECOND
_RETENTION = timedelta(days=30)
_FURTHEST_AHEAD = timedelta(days=1)
_NEVER = datetime.max.replace(tzinfo=UTC)
_LONGEST_FILTER = 20_000
_PROBLEM = re.compile(
    "Job failed|Job cancelled|non-zero status|Replicas low on|Resources are insufficient"
    "|Internal error occurred|Waiting for job to be provisioned|Job completed successfully"
)
_NAN = re.compile(r"loss[:=] ?nan", re.IGNORECASE)
_SCHEMA: Schema = {
    r"resource\.type|resource\.labels\.\w+|labels\.[\w./-]+": str,
    r"(json|proto)Payload\.[\w.@/-]+|textPayload|insertId": str,
    "logName": str,
    "timestamp": timestamp,
    "severity": lambda name: LogSeverity.Value(name.upper()),
}


@dataclass
class _Stored:
    entry: Json
    moment: datetime
    severity: int
    queryable: datetime

    @cached_property
    def fields(self) -> Json:
        return paths(self.entry) | {"timestamp": self.moment, "severity": self.severity}


class Logs:
    def __init__(self, world: World, pubsub: PubSub) -> None:
        self.sink: Literal["medic", "errors", "all"] = "medic"
        self.empty_pages = 1
        self.retention = _RETENTION
        self._world = world
        self._pubsub = pubsub
        self._stored: dict[tuple[datetime, str], _Stored] = {}
        self._by_job: defaultdict[str, list[_Stored]] = defaultdict(list)
        self._lost: set[str] = set()
        self._written: list[Json] = []
        self._last_line = world.now - timedelta.resolution
        self._reads: deque[datetime] = deque()
        self._pages = Pages[Json](default_size=50, max_size=1000)

    @property
    def written(self) -> list[Json]:
        """The entries sent to WriteLogEntries, in order and without repeats, indexed or not."""
        with self._world.lock:
            return deepcopy(self._written)

    def lose(self, name: str) -> None:
        """Stops the sink from delivering entries about this job or run. Its log stays readable."""
        with self._world.lock:
            self._lost.add(name.rpartition("/")[2])

    def printed_by(self, name: str) -> list[str]:
        """Returns what the replicas of this job have printed."""
        with self._world.lock:
            entries = [each.entry for each in self._by_job[name.rpartition("/")[2]]]
        return [each["jsonPayload"]["message"] for each in entries if "jsonPayload" in each]

    def write(self, job_id: str, task: str, severity: str, text: str, trial_id: str = "") -> None:
        """Logs one line of a job. `task` is `service`, or a replica such as `workerpool0-0`."""
        labels = {"project_id": self._world.project, "job_id": job_id, "task_name": task}
        entry: Json = {"resource": {"type": "ml_job", "labels": labels}, "severity": severity}
        trial = {"ml.googleapis.com/trial_id": trial_id}
        if task == "service":
            entry["labels"] = {"ml.googleapis.com/endpoint": ""} | (trial if trial_id else {})
            entry["textPayload"] = text
            self.add(f"ml.googleapis.com%2F{job_id}", entry, bool(_PROBLEM.search(text)))
        else:
            entry["labels"] = trial
            entry["jsonPayload"] = {"message": text, "levelname": severity}
            is_stopped = task == "workerpool0-0" and "Received SIGTERM" in text
            self.add(task, entry, is_stopped or bool(_NAN.search(text)))

    def add(self, log_id: str, entry: Json, is_problem: bool) -> None:
        """Logs any entry. `is_problem` says whether the bot's own sink passes it."""
        with self._world.lock:
            # Lines printed in one instant still have an order.
            self._last_line = moment = max(self._world.now, self._last_line + timedelta.resolution)
            stamp = rfc3339(moment)
            stamps = {
                "logName": f"projects/{self._world.project}/logs/{log_id}",
                "insertId": self._insert_id(),
                "timestamp": stamp,
                "receiveTimestamp": stamp,
            }
            self._ingest(entry | stamps, is_problem)

    def list_log_entries(self, request: Proto) -> Proto:
        self._world.require("logging.logEntries.list")
        if not request.resource_names:
            raise InvalidArgument("resource_names is required.")
        for name in request.resource_names:
            self._world.resolve(name, "")
        self._count_read()
        if request.order_by not in ("", "timestamp asc", "timestamp desc"):
            raise InvalidArgument('order_by must be "timestamp asc" or "timestamp desc".')
        if request.page_size > 1000:
            raise InvalidArgument("page_size must be at most 1000.")
        if len(request.filter) > _LONGEST_FILTER:
            raise InvalidArgument(f"filter must be at most {_LONGEST_FILTER} characters.")
        wanted, descending = Filter(request.filter, _SCHEMA), request.order_by == "timestamp desc"

        def search() -> list[Json]:
            job_id = log_rules.only_job(request.filter)
            matches = [
                each
                for each in (self._by_job[job_id] if job_id else self._stored.values())
                if each.queryable <= self._world.now <= each.moment + self.retention
                and wanted.accepts(each.fields)
            ]
            matches.sort(key=lambda each: (each.moment, each.entry["insertId"]), reverse=descending)
            return [each.entry for each in matches]

        entries, token = self._pages.serve(request, search, self.empty_pages)
        reply = {"entries": entries, "nextPageToken": token}
        return ParseDict(reply, ListLogEntriesResponse.pb()())

    def write_log_entries(self, request: Proto) -> Proto:
        self._world.require("logging.logEntries.create")
        if not request.entries:
            raise InvalidArgument("entries is required.")
        entries, refusals = [], []
        for sent in request.entries:
            try:
                entries.append(log_rules.admit(self._world, request, sent))
            except GoogleAPICallError as refusal:
                refusals.append(refusal)
        if not request.dry_run and (request.partial_success or not refusals):
            for entry in entries:
                entry.setdefault("insertId", self._insert_id())
                is_service = entry["resource"]["labels"].get("task_name") == "service"
                is_problem = is_service and bool(_PROBLEM.search(entry.get("textPayload", "")))
                if self._ingest(entry, is_problem):
                    self._written.append(entry)
        if refusals:
            raise refusals[0]
        return WriteLogEntriesResponse.pb()()

    def _insert_id(self) -> str:
        return f"{len(self._stored):010x}"

    def _ingest(self, entry: Json, is_problem: bool) -> bool:
        """Stores an entry, and returns whether it is new. A sink passes a repeated entry too."""
        now, moment = self._world.now, timestamp(entry["timestamp"])
        severity = LogSeverity.Value(entry.get("severity", "DEFAULT"))
        # Export on the whole minute, so that a clock that moves by minutes sees the indexing delay.
        exported = whole_minute(now)
        if {"medic": is_problem, "errors": severity >= LogSeverity.ERROR, "all": True}[self.sink]:
            self._world.at(exported, lambda: self._export(entry))
        key = moment, entry["insertId"]
        if key in self._stored:
            return False
        # An entry from too long ago, or too far ahead, is accepted and never listed.
        is_kept = now - self.retention <= moment <= now + _FURTHEST_AHEAD
        stored = _Stored(entry, moment, severity, exported + _INDEXING if is_kept else _NEVER)
        self._stored[key] = stored
        self._by_job[entry["resource"].get("labels", {}).get("job_id", "")].append(stored)
        return True

    def _count_read(self) -> None:
        while self._reads and self._reads[0] <= self._world.now - MINUTE:
            self._reads.popleft()
        if len(self._reads) >= _READS_PER_MINUTE:
            raise ResourceExhausted(
                "Quota exceeded for quota metric 'Read requests' and limit "
                "'Read requests per minute' of service 'logging.googleapis.com'."
            )
        self._reads.append(self._world.now)

    def _export(self, entry: Json) -> None:
        labels = entry["resource"]["labels"]
        if (labels.get("job_id") or labels.get("pipeline_job_id")) in self._lost:
            return
        attributes = {"logging.googleapis.com/timestamp": entry["timestamp"]}
        self._pubsub.publish(self._pubsub.log_topic, json.dumps(entry).encode(), **attributes)
