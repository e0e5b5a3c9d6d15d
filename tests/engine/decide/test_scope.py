"""What a playbook asks for is either done as the card says, or refused."""

from dataclasses import replace

import pytest

from medic.model import CancelJob, Cause, Options, Playbook, Put, Workload
from medic.workloads.reruns import RERUN_PERMISSIONS, rerun_plan

ELSEWHERE = "projects/acme-ml/locations/europe-west4/customJobs/1"


def install(team, edit=None, change=None):
    class Elsewhere(Playbook):
        name = "elsewhere"
        workloads, causes = frozenset({Workload.TRAINING}), frozenset({Cause.HOST_OOM})
        permissions = RERUN_PERMISSIONS

        def plans(self, diagnosis, evidence):
            patch = [edit] if edit else []
            plan = rerun_plan(
                evidence.resource, patch, playbook=self.name, summary="Rerun in Europe", diff=[]
            )
            yield plan.but(changes=(change(plan.change),)) if change else plan

    team.bot.context = replace(team.bot.context, playbooks=[Elsewhere(Options())])
    team.submit()


@pytest.mark.parametrize(
    ("edit", "change", "words"),
    [
        (Put(path=("name",), value=ELSEWHERE), None, "always runs in the same project and region"),
        (Put(path=("region",), value="europe-west4"), None, "changes the job's `region`"),
        (Put(path=("state",), value="JOB_STATE_QUEUED"), None, "Only Vertex AI sets that field"),
        (Put(path=("labels", "medic-attempt"), value="9"), None, "sets that label itself"),
        (None, lambda rerun: rerun.but(source=ELSEWHERE), "only change the resource that was"),
        (None, lambda _: CancelJob(job=ELSEWHERE), "only change the resource that was"),
    ],
)
def test_a_fix_that_the_bot_cannot_carry_out_is_not_offered(team, edit, change, words):
    install(team, edit, change)
    advice = team.until("advised").diagnosis.advice[0]
    assert advice.startswith("The bot cannot carry out the fix of elsewhere")
    assert words in advice
    assert "Rerun in Europe" not in team.card_text


def test_a_field_that_vertex_does_not_have_is_reported_as_refused(team):
    install(team, Put(path=("jobSpec", "region"), value="europe-west4"))
    team.until("proposed")
    team.click()
    team.box.tick(3)
    assert team.incident.attempts[0].outcome == "refused"
    assert "region" in team.incident.attempts[0].result
    assert team.sent == []
