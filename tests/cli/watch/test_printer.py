import pytest

from medic.cli.watch.printer import Printer
from medic.sandbox import Needs
from tests.support.early import log_late, without_ticks

QUOTA = "The following quota metrics exceed quota limits: aiplatform.googleapis.com/x_cpus"


@pytest.fixture
def printed(team, capsys):
    printer = Printer(team.bot.store_ctx, "")

    def printed():
        printer.print_new()
        return capsys.readouterr().out.splitlines()

    return printed


@pytest.mark.parametrize(
    ("error", "why"), [("RESOURCE_EXHAUSTED", QUOTA), ("PERMISSION_DENIED", "It may not act as x.")]
)
def test_a_refused_rerun_is_printed_with_the_reason(team, printed, error, why):
    team.submit()
    team.until("proposed")
    team.box.faults.inject("CreateCustomJob", error, message=why)
    team.click()
    team.box.tick(2)
    (line,) = [each for each in printed() if ": refused." in each]
    assert why in line


@pytest.mark.parametrize("is_corrected", [False, True])
def test_early_offers_are_printed_again_only_with_a_correction(team, printed, is_corrected):
    name = team.submit(Needs(minutes=10, troubles=["platform_fault"]))
    assert without_ticks(team)
    team.click()
    assert "medic approve" in str(printed())
    log_late(team, name, *["Replicas low on memory: workerpool0."] * is_corrected)
    team.box.tick()
    later = str(printed())
    assert ("approval does not count" in later) == ("medic approve" in later) == is_corrected
