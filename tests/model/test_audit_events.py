import ast
from pathlib import Path

from medic.model.attempt import Outcome
from medic.model.audit_events import EVENTS
from medic.model.incident import State

ROOT = Path(__file__).parents[2]


def events_in(source):
    """The literals that are passed as `event`, to the ledger or to a function in the same file."""
    nodes = list(ast.walk(ast.parse(source)))
    places = {"record": 1, "control": 1, "staged": 1}
    for function in (each for each in nodes if isinstance(each, ast.FunctionDef)):
        names = [each.arg for each in function.args.args if each.arg != "self"]
        if "event" in names:
            places[function.name] = names.index("event")
    for call in (each for each in nodes if isinstance(each, ast.Call)):
        place = places.get(ast.unparse(call.func).rpartition(".")[2], len(call.args))
        given = [
            *call.args[place : place + 1],
            *(k.value for k in call.keywords if k.arg == "event"),
        ]
        yield from (each.value for each in given if isinstance(each, ast.Constant))


def test_the_table_has_every_event_that_the_bot_records_and_no_other():
    sources = (path.read_text() for path in ROOT.glob("medic/engine/**/*.py"))
    literal = {event for source in sources for event in events_in(source)}
    ends = {state for state in State if not state.is_open}
    assert set(EVENTS) == (literal | {State.PROPOSED, Outcome.REFUSED, Outcome.DROPPED}) - ends
