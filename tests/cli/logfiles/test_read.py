import bz2
import csv
import gzip
import io
import json
import random
import tarfile
from datetime import UTC, datetime

import pytest
import yaml

from medic.cli.logfiles.lines import MAX_LINE
from medic.cli.logfiles.read import read_log
from medic.cli.logfiles.sorting import IN_MEMORY
from medic.errors import InputError
from medic.model.evidence import LogLine
from tests.support.peaks import peak_of_reading

LOG = [
    LogLine("Job is running.", "service", datetime(2026, 1, 5, 10, 0, 0, tzinfo=UTC)),
    LogLine('  File "é.py", line 1', "workerpool1-0", datetime(2026, 1, 5, 10, 0, 1, tzinfo=UTC)),
    LogLine("KeyError: 'a, b'", "workerpool1-0", datetime(2026, 1, 5, 10, 0, 1, tzinfo=UTC)),
]
TEXTS = [line.text for line in LOG]
PLAIN = "\n".join(TEXTS) + "\n"
ENTRIES = [
    {
        "resource": {"labels": {"task_name": line.replica}},
        "textPayload": line.text,
        "timestamp": line.at.isoformat(),
    }
    for line in LOG
]
NEWEST_FIRST = ENTRIES[::-1]


class Pipe(io.RawIOBase):
    """It cannot seek, and it gives a few bytes at a time."""

    def __init__(self, data, size=7):
        self.rest, self.size = io.BytesIO(data), size

    def read(self, size=-1):
        return self.rest.read(min(size, self.size))


def read(data):
    return list(read_log(io.BytesIO(data.encode() if isinstance(data, str) else data)))


def texts(data):
    return [line.text for line in read(data)]


def warnings(data):
    heard = []
    list(read_log(io.BytesIO(data.encode()), heard.append))
    return " ".join(heard)


def entry(text, second=0, **fields):
    return {"textPayload": text, "timestamp": f"2026-01-05T10:00:{second:02}Z", **fields}


def as_csv(delimiter):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter)
    writer.writerow(["resource.labels.task_name", "textPayload", "timestamp"])
    writer.writerows((line.replica, line.text, line.at.isoformat()) for line in reversed(LOG))
    return out.getvalue()


EXPORTS = {
    "gcloud json": json.dumps(NEWEST_FIRST, indent=2),
    "json on one line, oldest first": json.dumps(ENTRIES),
    "json lines": "\n".join(map(json.dumps, NEWEST_FIRST)),
    "entries.list reply": json.dumps({"entries": NEWEST_FIRST}, indent=2),
    "gcloud yaml": yaml.safe_dump_all(NEWEST_FIRST, explicit_start=True),
    "yaml list": yaml.safe_dump(NEWEST_FIRST),
    "csv": as_csv(","),
    "csv from a spreadsheet": as_csv(";"),
    "stream-logs": "".join(
        f"INFO\t{line.at:%Y-%m-%d %H:%M:%S %z}\t{line.replica}\t{line.text}\n" for line in LOG
    ),
}
SAVED = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_gives_the_same_log_through_a_pipe(export, saved):
    assert list(read_log(Pipe(SAVED[saved](EXPORTS[export])))) == LOG


@pytest.mark.parametrize("saved", SAVED)
def test_plain_text_keeps_its_order(saved):
    assert texts(SAVED[saved](PLAIN)) == TEXTS


def test_plain_text_streams():
    pipe = Pipe(b"step 1\n" * 200_000, size=4096)
    assert next(read_log(pipe)).text == "step 1"
    assert pipe.rest.tell() < 100_000


@pytest.mark.parametrize(
    "data", [b"", b"\xef\xbb\xbf", gzip.compress(b"", mtime=0), b"[]\n", b"{}\n"]
)
def test_an_empty_file_is_an_empty_log(data):
    assert read(data) == []


def test_stray_bytes_are_replaced_and_the_warning_names_the_cause():
    said = []
    assert list(read_log(io.BytesIO(b"caf\xe9 ok\n"), said.append)) == [LogLine("caf\ufffd ok")]
    assert ["Windows-1252" in each for each in said] == [True]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_cut_character_does_not_change_how_the_rest_is_read(encoding):
    assert texts("café\n100%|██".encode(encoding)[:-1]) == ["café", "100%|█\ufffd"]


def test_a_bad_byte_does_not_change_how_the_rest_is_read():
    assert texts(b"\xff\n" + "café █\n".encode() * 20_000) == ["\ufffd", *["café █"] * 20_000]


def test_data_that_mostly_cannot_be_decoded_is_binary():
    with pytest.raises(InputError, match="binary"):
        read(b"\0\0\0 ftypisom" + bytes(range(128, 256)) * 9)


def test_a_block_of_nuls_does_not_make_a_log_binary():
    assert texts(PLAIN.encode() + b"\0" * 20_000 + b"Killed\n")[-1].endswith("Killed")


def test_a_progress_bar_stays_within_its_line():
    assert texts("1/2\r2/2\nKilled\n") == ["1/2\r2/2", "Killed"]


@pytest.mark.parametrize("export", EXPORTS)
def test_lines_may_end_with_a_carriage_return_alone(export):
    assert read(EXPORTS[export].replace("\r\n", "\n").replace("\n", "\r")) == LOG


def test_an_error_is_whole_in_one_piece_of_a_very_long_line():
    pieces = texts("x" * (MAX_LINE - 5) + "CUDA out of memory" + "x" * 2 * MAX_LINE)
    assert max(map(len, pieces)) < 1.01 * MAX_LINE
    assert sum("CUDA out of memory" in piece for piece in pieces) == 1


def test_an_export_may_be_coloured():
    assert (
        read(EXPORTS["json lines"].replace('"textPayload"', '\x1b[34;1m"textPayload"\x1b[0m'))
        == LOG
    )


def test_a_file_may_be_gzipped_twice():
    assert texts(gzip.compress(gzip.compress(PLAIN.encode()))) == TEXTS


@pytest.mark.parametrize(
    "first",
    [
        "[rank0]: hello",
        "{'loss': 0.5}",
        '{"loss": 0.5}',
        "[",
        "---",
        "Sending headers, text payload",
        "$ gcloud logging read --format 'value(timestamp,severity,textPayload)'",
    ],
)
def test_a_plain_log_may_start_like_an_export(first):
    assert texts(f"{first}\n{PLAIN}") == [first, *TEXTS]


@pytest.mark.parametrize("export", ["gcloud json", "json lines", "gcloud yaml"])
def test_an_export_cut_short_keeps_its_whole_entries(export):
    assert [line for line in read(EXPORTS[export][:-15]) if line in LOG] == LOG[1:]


def test_an_export_larger_than_the_buffer_loses_nothing():
    entries = [{"textPayload": f"{n} " + "x" * 5000} for n in range(1000)]
    assert texts(json.dumps(entries)) == [each["textPayload"] for each in entries]


@pytest.mark.parametrize("separator", [",", ", ", ",\n", "\n", ""])
def test_entries_that_are_decoded_together_give_what_each_gives_alone(separator):
    entries = [entry(f"line {n}", insertId=f"{n:04}") for n in range(3000)]
    entries[10]["textPayload"] = f"a }}{separator}{{ b"
    entries[900]["jsonPayload"] = {"loss": float("nan")}
    entries[1800]["jsonPayload"] = {"parts": [{"logName": "a"}, {"logName": "b"}]}
    entries[2700] = {"text_payload": "in snake case"}
    saved = separator.join(json.dumps(each, separators=(",", ":")) for each in entries)
    assert texts(saved) == [each.get("textPayload", "in snake case") for each in entries]


def test_a_shuffled_export_that_does_not_fit_in_memory_is_sorted_and_has_each_entry_once():
    words = [f"{n} {'x' * 4000}" for n in range(IN_MEMORY // 2000)]
    entries = [
        {"textPayload": text, "insertId": "1", "timestamp": f"2026-01-05T10:00:00.{n:09}Z"}
        for n, text in enumerate(words)
    ]
    assert texts(json.dumps(random.Random(0).sample(entries * 2, 2 * len(entries)))) == words


def test_times_in_any_zone_and_of_any_length_are_compared_as_times():
    times = ["10:00:00Z", "11:00:00.05+01:00", "10:00:00.100Z", "02:00:00,100000001 -0800"]
    entries = [{"textPayload": time, "timestamp": f"2026-01-05T{time}"} for time in times]
    assert texts(json.dumps([*entries[2:], *entries[:2]])) == times


def test_a_pasted_command_may_stand_above_an_export():
    assert read("$ gcloud logging read\n" + EXPORTS["gcloud json"])[1:] == LOG


def test_entries_that_differ_only_in_nanoseconds_are_put_in_order():
    entries = [{"textPayload": n, "timestamp": f"2026-01-05T10:00:00.00000000{n}Z"} for n in "321"]
    assert texts(json.dumps(entries)) == ["1", "2", "3"]


def test_the_later_lines_of_a_streamed_entry_are_part_of_it():
    last = read(EXPORTS["stream-logs"] + "more\n")[-1]
    assert last == LOG[-1]._replace(text=f"{TEXTS[-1]}\nmore")


@pytest.mark.parametrize("export", ["gcloud json", "json on one line, oldest first", "csv"])
def test_an_export_cut_anywhere_loses_only_the_entry_that_was_cut(export):
    whole = EXPORTS[export]
    for end in range(whole.index("textPayload") + 25, len(whole)):
        times = [line.at for line in read(whole[:end]) if line.at]
        assert len(times) >= whole[:end].count("+00:00") - 1
        assert set(times) <= {line.at for line in LOG}


@pytest.mark.parametrize("indent", [None, 2])
def test_the_message_of_a_cut_entry_is_kept_without_its_syntax(indent):
    text = json.dumps([entry("one"), entry('two\n"three" four', 1)], indent=indent)
    assert texts(text[: text.index(" four")]) == ["one", 'two\n"three"']


def test_an_export_appended_to_one_that_was_cut_is_read():
    assert read('[{"insertId": "a", "resou' + json.dumps(ENTRIES)) == LOG


@pytest.mark.parametrize(
    ("data", "warning"),
    [
        (EXPORTS["gcloud json"][:-40], "cut short"),
        (EXPORTS["gcloud json"][:-2], "cut short"),
        (EXPORTS["json lines"][:-15], "cut short"),
        (EXPORTS["gcloud yaml"][:-15], "cut short"),
        (EXPORTS["csv"][:-35], "cut short"),
        (json.dumps({"entries": ENTRIES, "nextPageToken": "a"}), "one page"),
        (json.dumps({"nextPageToken": "a"}), "one page"),
        (yaml.safe_dump({"entries": ENTRIES, "nextPageToken": "a"}), "one page"),
        ("timestamp,textPayload\n1/5/26 10:00,a\n1/5/26 9:59,b\n", "no readable timestamps"),
    ],
    ids=range(9),
)
def test_what_an_export_lacks_is_said_once(data, warning):
    assert warnings(data).count(warning) == 1


def test_text_after_an_entry_keeps_its_indentation():
    assert texts(json.dumps(entry("a")) + "\n  b\n    c\n") == ["a", "  b\n    c"]


def test_an_error_that_parses_as_yaml_is_not_taken_for_an_entry():
    assert "KeyError: x" in texts("---\ntextPayload: a\n---\nKeyError: x\n")[-1]


def test_a_cell_that_a_spreadsheet_quoted_is_unquoted():
    assert texts('2026-01-05T10:00:00Z\t"  File ""a.py"", line 1"\n') == ['  File "a.py", line 1']


def test_a_line_that_was_logged_twice_is_not_taken_for_a_duplicate():
    again = [entry("a", insertId="1"), entry("a", insertId="2"), entry("a"), entry("a")]
    assert texts(json.dumps([*again, again[0]])) == ["a"] * 4


def test_entries_that_share_an_id_but_not_a_text_are_all_kept():
    assert texts(json.dumps([entry("b", insertId="1"), entry("a", insertId="1")])) == ["a", "b"]


@pytest.mark.parametrize("ids", ["123", "321"])
def test_ids_show_the_direction_of_an_export_in_which_no_time_passes(ids):
    assert texts(json.dumps([entry(id, insertId=id) for id in ids])) == ["1", "2", "3"]


def test_a_split_audit_entry_gives_its_status_once():
    status = {"protoPayload": {"status": {"message": "Denied"}}}
    parts = [status | {"split": {"uid": "u", "index": index}} for index in range(3)]
    assert texts(json.dumps(parts)) == ["Denied"]


def test_keys_may_be_in_snake_case():
    assert texts(json.dumps({"json_payload": {"message": "a"}, "insert_id": "1"})) == ["a"]


def test_an_anchor_may_lie_in_an_earlier_entry():
    resource = {"labels": {"task_name": "workerpool1-0"}}
    text = yaml.safe_dump([entry("a", 0, resource=resource), entry("b", 1, resource=resource)])
    assert "*id" in text
    assert [line.replica for line in read(text)] == ["workerpool1-0"] * 2


def test_joined_csv_files_may_differ_in_their_columns():
    older = "timestamp,jsonPayload.message\n2026-01-05T09:00:00Z,older\n"
    assert texts(EXPORTS["csv"] + older) == ["older", *TEXTS]


@pytest.mark.parametrize(
    "odd",
    [
        entry("\ud83d", 2),
        entry("a", timestamp="9999-12-31T23:59:59-23:00"),
        entry("a", timestamp=7, resource=[], insertId={}),
        entry("a", 2, split={"uid": ["u"], "index": "9" * 5000}),
    ],
    ids=["half a surrogate pair", "a time out of range", "wrong types", "a wild index"],
)
def test_an_odd_entry_spoils_no_other(odd):
    assert [line for line in read(json.dumps([*ENTRIES, odd])) if line in LOG] == LOG


def test_a_programs_own_times_show_that_its_log_runs_backwards():
    lines = [f"2026-01-05 10:00:0{second},000 INFO step {second}" for second in range(5)]
    assert texts("\n".join(reversed(lines))) == lines


@pytest.mark.parametrize(
    "lines",
    [
        [f"2026-01-05 {hour}:00:00,000 INFO two clocks" for hour in (18, 10) * 5],
        [*["Loading"] * 12, *(f"2026-01-0{day}T00:00:00Z\t1.5" for day in (4, 3, 2, 1))],
        ["Job failed.", "Job is running.", "Loading"],
        ["2026-01-05T10:00:00.123456Z  WARN launcher: no cache", "2026-01-05 10:00:01 service up"],
    ],
    ids=["two clocks", "printed data", "a second attempt", "a program's own columns"],
)
def test_a_log_that_runs_forwards_is_left_as_it_is(lines):
    assert texts("\n".join(lines)) == lines


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        ("", "{text}"),
        ("Epoch 1\n", "{text}\r"),
        ("", "2026-01-05T10:00:00Z\t{text}\n"),
        ("2026-01-05T10:00:00Z\t", "{text}\n"),
        ("[", '{{"textPayload": "{text}"}},'),
        ("", "- textPayload: {text}\n"),
        ("timestamp,textPayload\n", "2026-01-05T10:00:00Z,{text}\n"),
    ],
    ids=["one line", "progress bar", "value", "one entry", "json on one line", "yaml list", "csv"],
)
def test_memory_does_not_grow_with_the_log(alone, start, repeated):
    unit = repeated.format(text="x" * 4000)
    small, large = (alone(peak_of_reading, start, unit, count) for count in (1500, 4000))
    assert large < small + 2 * MAX_LINE


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (random.Random(0).randbytes(4000), "binary"),
        (b"\0" * 4000, "binary"),
        (gzip.compress(PLAIN.encode())[:-12], "gzip"),
        (b"\x1f\x8bnot really", "gzip"),
        (b"PK\x03\x04 job.log", "zip archive"),
        (bz2.compress(PLAIN.encode()), "not by gzip"),
        (gzip.compress(tarfile.TarInfo("job.log").tobuf()), "tar archive"),
        (b'timestamp,textPayload\n,"' + b"never closed\n" * 400_000, "quote"),
    ],
    ids=["random", "zeros", "gzip cut short", "gzip in name only", "zip", "bz2", "tar", "quote"],
)
def test_what_cannot_be_used_is_refused_with_the_reason(data, message):
    with pytest.raises(InputError, match=message):
        read(data)
