"""The lines are shaped as each program's source prints them."""

from datetime import timedelta

import pytest

from medic.cli.diagnose.caveats import SavedLog
from medic.diagnosis.logs.progress import progress_in
from medic.model.base import instant
from medic.model.evidence import LogLine
from tests.support.specs import START, job, pool

LOSS = "{'loss': 1.9, 'grad_norm': 0.4, 'learning_rate': 0.0002, 'epoch': %s}"


def clock(seconds):
    return f"{int(seconds) // 3600}:{int(seconds) // 60 % 60:02}:{int(seconds) % 60:02}"


def bar(n, total, each=36, label="", after="", elapsed=None):
    times = f"{clock(n * each if elapsed is None else elapsed)}<{clock((total - n) * each)}"
    return f"{label}{100 * n // total:3}%|██  | {n}/{total} [{times}, {each:.2f}s/it{after}]"


def timed(line, steps=range(10, 401, 10), each=36, first=0):
    """A run of 1,000 steps of 36 s takes 10 hours, and is at step 400 after 4."""
    return [((n - first) * each, line(n)) for n in steps]


def read(lines, *args, stamped=True):
    def at(seconds):
        return instant(START) + timedelta(seconds=seconds)

    log = [LogLine(text, "workerpool0-0", at(s) if stamped else None) for s, text in lines]
    ended = at(max(seconds for seconds, _ in lines) + 1).isoformat()
    return progress_in(log, job(pool("n1-standard-8", *args), ended=ended))


def hours(lines, *args, **how):
    progress = read(lines, *args, **how)
    return progress and progress.hours_from(0)


def trainer(n):
    return f"{LOSS % (n / 500)}\n{bar(n, 1000)}"


def megatron(n):
    return f" iteration {n:8}/{1000:8} | elapsed time per iteration (ms): 36000.0 |"


def nemo(n):
    return f"Training epoch 0, iteration {n}/999 | global_step: {n} | train_step_timing in s: 36"


def lightning(n):
    return bar(n % 100, 100, label=f"Epoch {n // 100}: ", after=", v_num=0")


def keras(n):
    header = f"Epoch {n // 100 + 1}/10\n" if n % 100 == 10 else ""
    return f"{header}{n % 100:3}/100 ━━━━━━━━━━ 9:00 36s/step - loss: 0.5" if n % 100 else ""


FORMATS = {
    "plain": (lambda n: f"step {n}/1000 loss=0.3", []),
    "in words": (lambda n: f"Training step {n} of 1,000", []),
    "Trainer": (trainer, []),
    "Trainer, no bar": (lambda n: LOSS % (n / 500), ["--num_train_epochs", "2"]),
    "Trainer 5": (lambda n: f"{{'loss': '1.9', 'epoch': '{n / 500}'}}", ["--num_train_epochs=2.0"]),
    "bare bar": (lambda n: bar(n, 1000), ["--max_steps=1000"]),
    "Diffusers": (lambda n: bar(n, 1000, label="Steps: "), []),
    "Megatron": (megatron, []),
    "NeMo": (nemo, []),
    "torchtitan": (lambda n: f"step: {n:2}  loss:  8.1  tps: 5,120", ["--training.steps", "1000"]),
    "DeepSpeed": (lambda n: f"[Rank 0] step={n}, skipped=0, lr=[0.1]", ["--train-iters=1000"]),
    "MMEngine": (lambda n: f"Iter(train) [{n:4}/1000]  lr: 0.1  eta: 5:00:00", []),
    "Lightning": (lightning, ["--trainer.max_epochs=10"]),
    "Lightning, Rich": (lambda n: f"Epoch {n // 100}/9 ━━╸  {n % 100}/100 0:01:00 • 0:02:00", []),
    "Keras": (keras, []),
    "timm": (lambda n: f"Train: {n // 100} [{n % 100:4}/100 ( 5%)]  Loss: 6.9", ["--epochs=10"]),
    "brackets": (lambda n: f"Epoch [{n // 100 + 1}/10], Step [{n % 100}/100], Loss: 0.2", []),
    "epochs alone": (lambda n: f"Epoch {n // 100 + 1}/10", []),
    "steps of all epochs": (lambda n: f"epoch {n // 100}/10 step {n}/1000 loss 0.3", []),
}


@pytest.mark.parametrize(("line", "args"), FORMATS.values(), ids=FORMATS)
def test_each_programs_lines_give_the_length_of_the_whole_run(line, args):
    assert 9.9 < hours(timed(line), *args) < 10.5


@pytest.mark.parametrize("name", ["Trainer", "Diffusers", "Megatron", "NeMo", "Lightning", "Keras"])
def test_a_log_with_no_times_gives_it_by_the_programs_own(name):
    line, args = FORMATS[name]
    assert 9.9 < hours(timed(line), *args, stamped=False) < 10.5


def test_the_time_that_a_program_puts_first_serves_too():
    def line(n):
        at = instant(START) + timedelta(seconds=36 * n)
        return f"[rank0]:[titan] {at:%F %T},123 - root - INFO - step: {n}  loss: 8.1"

    announced = (0, "Trainer is initialized with sequence length 2048, total steps 1000 (warmup 2)")
    assert 9.9 < hours([announced, *timed(line)], stamped=False) < 10.5


NOT_THE_WHOLE = {
    "shards": lambda n: bar(n, 1000, label="Loading checkpoint shards: "),
    "map": lambda n: bar(n, 1000, label="Map (num_proc=2): "),
    "training data": lambda n: bar(n, 1000, label="Downloading train split: "),
    "bare bar": lambda n: bar(n, 1000),
    "validation": lambda n: bar(n, 1000, label="Validation DataLoader 0: ", after=", loss=1"),
    "evaluation": lambda n: f"eval step {n}/1000 loss 0.3",
    "stages": lambda n: f"Step {n}/1000 : copying",
    "an epoch of how many": lambda n: bar(n, 1000, label="Epoch 0: "),
    "perhaps an epoch": lambda n: bar(n, 1000, label="Training: ", after=", loss=0.3"),
    "an epoch's steps": lambda n: f"epoch 0 step {n}/1000 loss 0.3",
    "no total": lambda n: f"step {n} loss 0.3",
    "a sweep": lambda n: f"step {n % 300}/300 loss 0.3",
    "finished": lambda n: f"step {n}/400 loss 0.3",
}


@pytest.mark.parametrize("line", NOT_THE_WHOLE.values(), ids=NOT_THE_WHOLE)
def test_a_count_that_may_not_cover_the_whole_run_gives_nothing(line):
    assert read(timed(line)) is None


def test_steps_are_not_the_whole_run_if_the_flags_ask_for_several_epochs():
    assert read(timed(FORMATS["plain"][0]), "--epochs=10") is None


def test_a_limit_on_steps_overrides_the_trainers_epochs():
    lines = timed(FORMATS["Trainer, no bar"][0])
    assert read(lines, "--num_train_epochs=2", "--max_steps=90000") is None


def test_a_schedulers_steps_are_not_the_trainings():
    assert read(timed(NOT_THE_WHOLE["no total"]), "scheduler.max_steps=500") is None


def test_the_trainers_bar_for_evaluation_is_passed_over():
    evaluating = [(14400 + 6 * n, bar(n, 80, each=6)) for n in range(1, 60)]
    progress = read([*timed(trainer), *evaluating, (14760, LOSS % 0.8), (14760, bar(60, 80, 6))])
    assert (progress.unit, progress.reached, progress.total) == ("step", 400, 1000)


def test_a_count_that_explains_little_of_the_run_is_one_round_of_several():
    late = [(20 * 3600 + at, text) for at, text in timed(FORMATS["plain"][0])]
    assert read(late) is None


def test_a_first_step_that_compiles_is_counted_once():
    lines = [(0, "step 0/1000 loss 9"), *timed(FORMATS["plain"][0], range(1, 9), first=-50)]
    assert hours(lines) == pytest.approx(10.5)


def test_a_bars_estimate_after_its_first_step_is_not_believed():
    assert read([(0, bar(0, 1000)), (900, bar(1, 1000, each=900))], "--max_steps=1000") is None


def test_a_run_of_a_minute_shows_no_pace():
    assert read(timed(FORMATS["plain"][0], range(1, 60), each=1)) is None


def test_a_run_that_itself_resumed_is_timed_by_the_steps_that_it_did():
    def line(n):
        return f"{LOSS % (n / 500)}\n{bar(n, 1000, elapsed=36 * (n - 900))}"

    assert 10 < hours(timed(line, range(901, 950), first=900)) < 10.5


def test_steps_that_a_resumed_run_rushes_through_do_not_set_the_pace():
    line = FORMATS["plain"][0]
    rushed = timed(line, range(100, 901, 100), each=0.02)
    assert hours([*rushed, *timed(line, range(901, 950), first=899)]) > 9.9


def test_evaluations_before_the_end_of_the_log_are_allowed_for():
    lines = timed(FORMATS["plain"][0], range(390, 401), first=-200)
    assert 14 < hours(lines) < 15.5


def test_a_hang_at_the_end_is_not_taken_for_slow_steps():
    assert hours([*timed(FORMATS["plain"][0]), (9 * 3600, "Watchdog timeout")]) < 10.5


def test_replicas_that_lag_and_output_that_comes_in_bursts_keep_the_pace():
    def line(n):
        return f"step {n}/1000 loss 1\nstep {n - 2}/1000 loss 1"

    lines = [(-(-at // 2880) * 2880, text) for at, text in timed(line)]
    assert 9.9 < hours(lines) < 10.5


def test_a_bar_that_redraws_itself_in_one_entry_is_read_from_its_end():
    redrawn = "\r".join(bar(n, 1000) for n in range(401))
    assert 9.9 < hours([(14400, redrawn)], "--max_steps=1000") < 10.5


@pytest.mark.parametrize(
    "text",
    ["step 5/0 loss 1", "step 9/3 loss 1", bar(0, 1), "Epoch 0/0", "step " + "9" * 400 + "/1 loss"],
)
def test_counts_that_make_no_sense_give_nothing(text):
    assert read(timed(lambda _: text)) is None


def test_the_trainers_metrics_may_follow_its_bar_on_the_same_line():
    progress = read(timed(lambda n: bar(n, 1000) + LOSS % (n / 500)))
    assert (progress.unit, progress.total) == ("step", 1000)


def test_metrics_after_a_bar_for_evaluation_do_not_make_it_the_trainings():
    assert read(timed(lambda n: bar(n, 1000) + "{'eval_loss': 1.2}"), "--epochs=1") is None


def test_what_the_trainer_announces_gives_the_total_and_is_no_progress():
    announced = (0, "  Num Epochs = 2\n  Num update steps per epoch = 500")
    assert 9.9 < hours([announced, *timed(FORMATS["Trainer, no bar"][0])]) < 10.5


def test_no_more_of_a_saved_log_is_kept_as_it_grows():
    def kept(entries):
        log = SavedLog(lambda _: (LogLine("x" * 5000 + str(n)) for n in range(entries)))
        tail = log.tail()
        assert tail[-1].text.endswith(str(entries - 1))
        return sum(len(entry.text) for entry in tail)

    assert kept(4000) == kept(12000) < 4000 * 5000 / 2
