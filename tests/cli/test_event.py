import json

import pytest
import yaml

from tests.support import payloads


def save(folder, *contents, encoding="utf-8"):
    files = [folder / f"{number}.json" for number in range(len(contents))]
    for file, content in zip(files, contents, strict=True):
        file.write_text(content if isinstance(content, str) else json.dumps(content), encoding)
    return files


def test_each_file_gets_its_outcome_bare_or_enveloped(medic, tmp_path):
    wrapped = {"message": payloads.message(payloads.alert())}
    contents = (payloads.alert(), wrapped, [wrapped], payloads.budget(), "{broken", "[]")
    files = save(tmp_path, *contents, encoding="utf-16")
    result = medic("event", *files, "--json")

    assert result.code == 0
    assert [row["outcome"] for row in result.rows] == [
        *["signal"] * 3,
        "ignored",
        *["rejected"] * 2,
    ]
    assert result.rows[1] == {
        "file": str(files[1]),
        "outcome": "signal",
        "reason": "Watchdog: Something is above its threshold.",
        "resource": "projects/acme-ml/locations/us-central1/endpoints/77",
    }
    assert sorted(tmp_path.iterdir()) == files


def test_with_a_config_other_projects_are_ignored(medic, tmp_path):
    file, config = save(
        tmp_path, payloads.alert(), {"projects": [{"id": "a", "regions": "us-east1"}]}
    )
    assert "ignored: project acme-ml is not in" in medic("event", file, "--config", config).out


def test_a_missing_file_is_an_error_and_the_rest_are_still_read(medic, tmp_path):
    result = medic("event", tmp_path / "nowhere", *save(tmp_path, payloads.alert()))
    assert (result.code, result.out.count("signal")) == (2, 1)
    assert "nowhere: cannot be read" in result.err


@pytest.mark.parametrize(
    "form",
    [
        lambda entries: {"entries": entries},
        lambda entries: {"receivedMessages": [{"message": payloads.message(e)} for e in entries]},
        lambda entries: "".join(json.dumps(each) + "\r\n" for each in entries),
        yaml.safe_dump_all,
    ],
    ids=["entries.list", "pull", "JSON Lines", "gcloud's YAML"],
)
def test_a_file_of_several_payloads_gives_a_line_for_each(medic, tmp_path, form):
    entries = [payloads.job_entry("Job failed."), payloads.job_entry("Job is running.")]
    rows = medic("event", *save(tmp_path, form(entries)), "--json").rows
    assert [row["outcome"] for row in rows] == ["signal", "ignored"]
