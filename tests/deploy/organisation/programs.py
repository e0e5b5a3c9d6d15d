"""Stand-ins for `gcloud` and `sleep`, which do their work on the organisation."""

import sys

from tests.cli.doctor.shell import check_flags

_PROGRAM = f"""#!{sys.executable} -IS
import http.client, json, os, sys

words = [os.path.basename(sys.argv[0]), *sys.argv[1:]]
piped = sys.stdin.read() if "--data-file=-" in words else ""
server = http.client.HTTPConnection(os.environ["STAND_IN"].removeprefix("http://"))
server.request("POST", "/program", json.dumps(dict(words=words, piped=piped)))
reply = json.load(server.getresponse())
if "error" in reply:
    sys.exit("ERROR: " + reply["error"]["message"])
print(reply["output"], end="")
"""


def write_programs(folder):
    folder.mkdir()
    for name in ("gcloud", "sleep"):
        (folder / name).write_text(_PROGRAM)
        (folder / name).chmod(0o755)


def run_program(organisation, words, piped):
    program, *words = words
    if program == "sleep":
        organisation.slept += int(*words)
        return {"output": ""}
    check_flags(words)
    flags = dict(each[2:].partition("=")[::2] for each in words if each.startswith("--"))
    operands = [each for each in words if not each.startswith("--")]
    return {"output": _gcloud(organisation, operands, flags, piped) or ""}


def _gcloud(organisation, operands, flags, piped):
    def call(verb, api, name, method=None, **body):
        return organisation.handle(verb, api, f"{project}/{name}", method, {}, body, {})

    project = f"projects/{flags.get('project')}"
    services = f"locations/{flags.get('region')}/services"
    match operands:
        case ["beta", "services", "identity", "create"]:
            pass
        case ["auth", "application-default", "set-quota-project", id]:
            organisation.quota_project = id
        case ["firestore", "databases", "describe"]:
            call("GET", "firestore", f"databases/{flags['database']}")
        case ["secrets", "versions", "list", id]:
            return "1\n" if "value" in call("GET", "secretmanager", f"secrets/{id}") else ""
        case ["secrets", "versions", "add", id]:
            call("GET", "secretmanager", f"secrets/{id}")["value"] = piped
        case ["run", "services", "update", id] if "no-invoker-iam-check" in flags:
            call("GET", "run", f"{services}/{id}")
            call("PATCH", "run", f"{services}/{id}", invokerIamDisabled=True)
        case ["run", "services", "add-iam-policy-binding", id]:
            binding = {"role": flags["role"], "members": [flags["member"]]}
            call("POST", "run", f"{services}/{id}", "setIamPolicy", policy={"bindings": [binding]})
        case _:
            raise AssertionError(f"no stand-in for gcloud {' '.join(operands)}")
    return None
