import subprocess
import sys

SCRIPT = """
import gc
usual = gc.get_threshold()
import functions_framework
client = functions_framework.create_app("on_slack", "main.py").test_client()
held_back = gc.get_threshold()[0] > 100 * usual[0]
print(held_back, client.post("/").status_code, gc.get_threshold() == usual, gc.isenabled())
"""


def test_it_is_held_back_only_until_the_first_answer(monkeypatch, pytestconfig):
    monkeypatch.setenv("SLACK_SIGNING_SECRET", "s3cret")
    command = [sys.executable, "-c", SCRIPT]
    printed = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)
    assert printed.split() == ["True", "401", "True", "True"]
