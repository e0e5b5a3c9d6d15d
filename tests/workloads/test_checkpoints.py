import pytest

from medic.model.config import ResumeSettings
from medic.workloads.checkpoints import checkpoint_folders, forecast_resume, newest_checkpoint
from tests.support.specs import job, pool

OUT = "gs://bkt/run/"
SAVED = {OUT: ["checkpoint-900/model.bin", "checkpoint-1000/model.bin", "log.txt"]}


def ahead(*args, listed=SAVED, labels=None, **settings):
    spec = job(pool("n1-standard-8", "--output_dir", "/gcs/bkt/run", *args), name="llm-7-medic-2")
    return forecast_resume(spec | {"labels": labels or {}}, listed, ResumeSettings(**settings))


@pytest.mark.parametrize(
    "args",
    [
        ["--resume_from_checkpoint", "True"],
        ["--resume"],
        ["--auto-resume", "--lr", "1"],
        ["trainer.resume=latest"],
        ["--ckpt_path=last"],
        ["--resume_from", "gs://bkt/run"],
        ["--ckpt_path", "/gcs/bkt/run/last.ckpt"],
        ["--resume_from_checkpoint", "gs://bkt/run/checkpoint-1000"],
    ],
)
def test_a_checkpoint_and_a_flag_make_a_yes(args):
    found = ahead(*args)
    assert (found.resume, found.may_overwrite) == ("yes", False)
    assert "gs://bkt/run/checkpoint-1000" in found.why


@pytest.mark.parametrize(
    ("args", "resume"),
    [
        ([], "no"),
        (["--resume_from_checkpoint", "False"], "no"),
        (["--resume", "--resume=false"], "no"),
        (["--resume="], "no"),
        (["--resume_from_checkpoint", ""], "no"),
        (["--no-resume"], "no"),
        (["--resume_from_checkpoint", "gs://bkt/run/checkpoint-900"], "no"),
        (["--resume_from_checkpoint", "$FROM"], "unknown"),
    ],
)
def test_anything_less_endangers_the_checkpoints(args, resume):
    found = ahead(*args)
    assert (found.resume, found.may_overwrite) == (resume, True)


def saved(step, *files):
    return [f"checkpoint-{step}/{each}" for each in files]


def whole(step):
    states = f"global_step{step}/mp_rank_00_model_states.pt"
    return saved(step, "model.safetensors", states, "trainer_state.json")


@pytest.mark.parametrize(
    ("names", "missing"),
    [
        (whole(900) + whole(1000)[:2], "trainer_state.json"),
        (saved(900, "model.pt", "optim.pt") + saved(1000, "model.pt"), "optim.pt"),
        (saved(1000, "model.safetensors", "training_args.bin"), "trainer_state.json"),
    ],
)
def test_a_checkpoint_that_was_being_saved_when_the_job_died_is_not_relied_on(names, missing):
    found = ahead("--resume", listed={OUT: names})
    assert (found.resume, found.may_overwrite) == ("unknown", True)
    assert f"checkpoint-1000 has no {missing}" in found.why


@pytest.mark.parametrize(
    "older",
    [whole(900), whole(900)[:1], whole(900) + saved(900, "eval.json"), ["best/step-9/other.pt"]],
)
def test_a_whole_checkpoint_is_relied_on_whatever_else_is_there(older):
    assert ahead("--resume", listed={OUT: older + whole(1000)}).resume == "yes"


def test_a_flag_alone_proves_nothing():
    assert ahead("--resume", listed={OUT: ["log.txt"]})[::2] == ("no", False)
    assert ahead("--resume", listed={})[::2] == ("unknown", False)
    assert forecast_resume(job(pool("n1", "--resume")), {}, ResumeSettings()).resume == "unknown"


@pytest.mark.parametrize(
    ("rule", "resume"),
    [
        ({"name": "llm-?"}, "yes"),
        ({"image": "*/train@*"}, "yes"),
        ({"labels": {"resumes": "always"}}, "yes"),
        ({"name": "llm-*", "labels": {"resumes": "never"}}, "no"),
        ({"image": "other"}, "no"),
    ],
)
def test_a_rule_stands_in_for_a_flag(rule, resume):
    assert ahead(labels={"resumes": "always"}, rules=[rule]).resume == resume


def test_a_rule_neither_makes_a_checkpoint_nor_overrules_a_flag():
    assert ahead(listed={OUT: []}, rules=[{"name": "*"}]).resume == "no"
    assert ahead("--resume=false", rules=[{"name": "*"}]).resume == "no"


def test_a_team_can_name_its_own_flag():
    assert ahead("--warm-start", flags="warm_start").resume == "yes"


def test_folders_come_from_rules_flags_and_the_base_directory():
    script = (
        "OUT=gs://bkt/x/; python t.py --ckpt-dir $OUT --data_dir gs://bkt/data --save_dir /tmp/o"
    )
    spec = job(
        pool(containerSpec={"imageUri": "i", "command": ["bash", "-c", script]}),
        baseOutputDirectory={"outputUriPrefix": "gs://bkt/base/"},
    )
    settings = ResumeSettings(rules=[{"name": "*", "checkpoints": "gs://c1"}])
    assert checkpoint_folders(spec, settings) == [
        "gs://c1/",
        "gs://bkt/x/",
        "gs://bkt/base/checkpoints/",
        "gs://bkt/base/model/",
    ]


@pytest.mark.parametrize(
    ("names", "newest"),
    [
        (["v0/checkpoints/epoch=2-step=90.ckpt"], "v0/checkpoints/epoch=2-step=90.ckpt"),
        (["ckpt-9.index", "ckpt-10.index", "ckpt-10.data-00000-of-00001"], "ckpt-10.index"),
        (["global_step40/mp_rank_00_model_states.pt"], "global_step40"),
        (["300/_CHECKPOINT_METADATA", "2026/report.txt"], "300"),
        (["last.pt"], "last.pt"),
        (["checkpoint-5/", "checkpoints/", "model.pt", "events.out.tfevents.1"], None),
    ],
)
def test_checkpoints_are_told_from_other_files(names, newest):
    assert newest_checkpoint(names) == newest


def test_a_folder_is_found_through_the_variables_in_its_name():
    script = (
        "ROOT=/gcs/bkt; OUT=$ROOT/${RUN:-run}; A=$A/a; "
        "train --output_dir $OUT --save_dir $A --log_dir $X/y --resume_from ${ROOT}/run"
    )
    spec = job(pool("n1-standard-8", "bash", "-c", script))
    assert checkpoint_folders(spec, ResumeSettings()) == [OUT]
    assert forecast_resume(spec, SAVED, ResumeSettings()).resume == "yes"
