"""Calls a target as the functions framework loads it, in a process of its own."""

import json
import os
import subprocess
import sys

from medic.cli.demo.functions import SOURCE
from tests.support import payloads

CALL = """
import json, sys, functions_framework
source, target, headers, body, path = json.load(sys.stdin)
app = functions_framework.create_app(target, source)
verb = "POST" if path == "/" else "GET"
status = app.test_client().open(path, method=verb, headers=headers, data=body).status_code
print(json.dumps([status, list(sys.modules)]))
"""
BINARY = {
    "Content-Type": "application/json",
    "ce-specversion": "1.0",
    "ce-id": "1",
    "ce-type": "google.cloud.pubsub.topic.v1.messagePublished",
    "ce-source": "//pubsub.googleapis.com/projects/acme-ml/topics/t",
}


def call(environ, target, headers, body, source=SOURCE, path="/"):
    """The status, the modules that were loaded, and the log."""
    done = subprocess.run(
        [sys.executable, "-c", CALL],
        input=json.dumps([str(source), target, headers, body, path]),
        env=os.environ | environ,
        capture_output=True,
        text=True,
        check=True,
    )
    *log, result = map(json.loads, done.stdout.splitlines())
    return *result, log


def event(payload, **fields):
    return BINARY, json.dumps({"message": payloads.message(payload, **fields)})
