import pytest

from medic.workloads.cmdline.batch_names import BatchNames, SettingRole

SPELLINGS = {
    SettingRole.PLAIN: """--batch_size --batch-size -batch_size --train-batch-size --bs batch
        BATCH_SIZE --batchSize data.train_batch_size +exp.train.batch_size""",
    SettingRole.PER_DEVICE: """--per_device_train_batch_size --per_gpu_batch_size --micro-batch-size
        --micro_train_batch_size --train.micro_batch_size PER_DEVICE_BATCH_SIZE
        train_micro_batch_size_per_gpu device_train_microbatch_size
        actor_rollout_ref.actor.ppo_micro_batch_size_per_gpu""",
    SettingRole.OTHER_UNIT: "--max-tokens --max_duration",
    SettingRole.TOTAL: "--global-batch-size GLOBAL_BATCH_SIZE --total_train_batch_size",
    SettingRole.ACCUMULATION: """--gradient_accumulation_steps --update-freq --grad-accum
        GRADIENT_ACC trainer.accumulate_grad_batches --accum_iter""",
    None: """--eval_bs --per_device_eval_batch_size data.val_batch_size data.val.batch_size
        --rollout_batch_size --micro_rollout_batch_size BATCH_SIZE_PER_IMAGE --num_batches
        --eval_accumulation_steps --batch_norm --test-batch-size --max-tokens-valid -b""",
}


@pytest.mark.parametrize(
    ("name", "role"), [(name, role) for role, names in SPELLINGS.items() for name in names.split()]
)
def test_a_name_tells_its_role(name, role):
    assert BatchNames().role(name) is role


def test_a_teams_own_names_win_however_they_are_written():
    names = BatchNames(batch=["global-batch-size", "-b"], accumulation=["--opt.every"])
    assert names.role("GLOBAL_BATCH_SIZE") is names.role("-b") is SettingRole.CONFIGURED
    assert names.role("opt.every") is SettingRole.ACCUMULATION
    assert names.role("log.every") is None
