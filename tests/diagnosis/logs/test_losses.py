"""A training that goes on with NaN, and look-alikes that are healthy."""

import pytest

from medic.model import Cause
from medic.model.signatures import SignatureSettings
from tests.diagnosis.logs.cases import WATCHDOG, diagnose, exited, raised

BAR = "100%|██████████| 9/9 [00:09<00:00,  1.00it/s]"
DONE = [BAR, "{'train_runtime': 9.0, 'train_loss': 0.4}", "train_loss = 0.4", "final loss 0.4"]


def logged(loss, norm=None):
    return f"{{'loss': {loss}, " + (f"'grad_norm': {norm}, " if norm else "") + "'epoch': 0.5}"


SPOILED = {
    "Trainer 4": [logged(1.2, 0.8), logged(0.0, "nan"), logged(0.0, "nan"), *DONE],
    "Trainer 5": [logged("'1.2'", "'0.8'"), logged("'0'", "'nan'"), *DONE],
    "Trainer with no norm": [logged(1.2), logged(0.0), "{'eval_loss': nan, 'eval_runtime': 2}"],
    "TRL": ["{'loss': 0.0, 'entropy': nan, 'grad_norm': nan, 'num_tokens': 90.0}", *DONE],
    "every step overflows": [*[logged(1.2, "inf")] * 6, *DONE],
    "Lightning": [
        "Epoch 1: 100%|██| 9/9 [00:09<00:00, 1.00it/s, val_loss=0.310, train_loss=nan.0]",
        "`Trainer.fit` stopped: `max_epochs=2` reached.",
    ],
    "Lightning with a mean": ["Epoch 1: 50%|█ | 4/8, loss_step=nan.0, loss_epoch=0.4]"],
    "Lightning stops": ["Monitored metric val_loss = nan is not finite.", BAR],
    "Keras": ["9/9 - 1s - loss: nan - val_loss: nan", "Epoch 2: early stopping"],
    "Keras stops": ["Batch 3: Invalid loss, terminating training", "Training finished"],
    "JAX": ["step 9: loss=Array(nan, dtype=float32)", "Training done"],
    "a plain loop": ["Epoch 2 | Train Loss: nan | Val Loss: nan", "Epoch 3", "Saved the model"],
    "JSON": ['{"step": 9, "loss": NaN}', BAR],
    "a check of the weights": ["step 9 loss 0.4", "WARNING: model weights contain NaN", "Saved"],
    "a printed tensor": ["step 9 loss 0.4", "Training done", "weights: tensor([nan, nan])"],
    "a GAN": ["Epoch 1 d_loss: 0.6 g_loss: 0.7", "Epoch 2 d_loss: nan g_loss: nan"],
    "XGBoost": ["[8]\ttrain-rmse:0.4", "[9]\ttrain-rmse:-nan\teval-rmse:-nan"],
    "XGBoost with scikit-learn": ["[8]\tvalidation_0-rmse:0.4", "[9]\tvalidation_0-rmse:nan"],
    "LightGBM": ["[9]\ttraining's l2: nan\tvalid_1's l2: nan"],
    "LightGBM with a validation set only": ["[8]\tvalid_0's l1: 0.4", "[9]\tvalid_0's l1: nan"],
    "Ultralytics": ["2/9  3.1G  nan  nan  nan  12  640: 100%|██| 9/9 [00:09<00:00]"],
}
HEALTHY = {
    "loss scaling": [*[logged(1.2, "nan")] * 8, logged(1.1, 0.9), *DONE],
    "a last overflow": [logged(1.2, 0.9), logged(1.1, "inf"), *DONE],
    "one bad batch": ["step 1 loss nan", "step 2 loss 0.7"],
    "weights that were restored": ["NaN found in the weights", "step 2 loss 0.7"],
    "a tensor": ["loss: tensor(nan)", "loss: tensor(0.7)"],
    "a cost": ["cost: nan", "cost: 0.7"],
    "a loss that is really 0": [logged(0.0, "nan"), logged(0.0, 0.4), *DONE],
    "a side metric": ["9/9 - 1s - loss: 0.3 - precision: nan - val_loss: nan"],
    "a side loss": ["step 9 loss: 0.3, aux loss: nan, box_loss=nan"],
    "one of several losses": ["step 9 cls_loss: 0.3 mask_loss: nan"],
    "a term on its own line": ["step 9 loss: 0.3", "region loss: nan", "kl_loss: nan"],
    "Lightning's first bar": ["Epoch 0: 0%| | 0/9 [00:00<?, ?it/s, loss=nan]"],
    "a perfect fit": ["step 1 loss: nan", "step 2 loss: 0.0000"],
    "an empty evaluation": [logged(1.2, 0.8), "{'eval_loss': nan, 'eval_runtime': 2}", *DONE],
    "a huge perplexity": ["step 1 | loss 900.1 | ppl inf"],
    "AUC of one class": ["[9]\ttrain-logloss:0.3\ttrain-auc:nan"],
    "settings": ["best_loss: inf", "max_grad_norm: inf", "min val loss = inf"],
    "a trial": ["step 9 loss nan", "Trial 4 failed with value nan."],
    "the next training": ["step 9 loss nan", "Training done", *(f"step {n} loss 2" for n in "123")],
    "a new attempt": ["step 9 loss nan", "Waiting for job to be provisioned."],
    "Ultralytics": [*SPOILED["Ultralytics"], "3/9  3.1G  1.2  0.9  1.1  12  640: 11%|█| 1/9"],
}
ENDINGS = [{}, {"succeeded": True}]


@pytest.mark.parametrize("name", SPOILED)
def test_a_nan_that_lasts_is_the_cause_however_the_job_ends(name):
    log = SPOILED[name]
    alone, said = diagnose(*log), diagnose(*log, "Job completed successfully.")
    for found in (alone, said, diagnose(*log, succeeded=True), diagnose(*log, exited(1))):
        assert found.cause is Cause.NUMERICAL
        assert any(word in found.evidence[0].lower() for word in ("nan", "inf", "invalid"))
    assert (alone.is_false_success, said.is_false_success) == (False, True)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("name", HEALTHY)
def test_a_nan_that_training_got_over_or_that_spoils_nothing_is_no_problem(name, ending):
    assert diagnose(*HEALTHY[name], **ending).cause is Cause.NONE


def test_the_line_quoted_is_where_the_last_run_of_nans_began():
    log = ["step 1 loss nan", "step 2 loss 0.7", "step 3 loss nan", "step 4 loss nan"]
    assert diagnose(*log).evidence == ("step 3 loss nan",)


def test_a_later_failure_is_a_better_explanation_of_a_failed_job():
    assert diagnose("step 9 loss nan", *raised("KeyError: 1")).cause is Cause.USER_CODE


def test_overflows_alone_do_not_outrank_a_lost_peer():
    assert diagnose(*[logged(1.2, "inf")] * 6, WATCHDOG).cause is Cause.DISTRIBUTED_COMM


def test_an_error_that_a_successful_job_got_over_does_not_hide_its_nan():
    found = diagnose(*raised("KeyError: 1"), "step 9 loss nan", succeeded=True)
    assert found.cause is Cause.NUMERICAL
    assert "KeyError" not in str(found.evidence)


def test_a_later_evaluation_with_a_number_shows_that_a_success_is_real():
    assert diagnose("train loss: nan", "val loss: 0.3", succeeded=True).cause is Cause.NONE


def test_a_job_that_somebody_cancelled_needs_no_cause():
    assert diagnose("step 9 loss nan", "Job cancelled.").cause is Cause.NONE


def test_the_success_of_an_earlier_query_says_nothing_about_the_training():
    found = diagnose("Job completed successfully.", "step 9 loss nan")
    assert (found.cause, found.is_false_success) == (Cause.NUMERICAL, False)


@pytest.mark.parametrize("name", ["Trainer 5", "a GAN"])
def test_silencing_the_signature_silences_every_form(name):
    silent = SignatureSettings(silence=["nan-loss"])
    assert diagnose(*SPOILED[name], signatures=silent).cause is Cause.NONE
