"""Checks the signatures that `medic.yaml` adds or silences."""

import difflib
from collections.abc import Iterator

from medic.app.config.source import ConfigProblem
from medic.diagnosis.logs.catalogue import built_in, catalogue_for
from medic.diagnosis.logs.matcher import pattern_error
from medic.diagnosis.logs.reader import names_in
from medic.model.signatures import OwnSignature, SignatureSettings


def signature_problems(settings: SignatureSettings) -> list[ConfigProblem]:
    # Examples can be tried only once every pattern compiles.
    found = [*_names(settings), *_patterns(settings)] or list(_examples(settings))
    return [(("signatures", *keys), problem) for keys, problem in found]


def _names(settings: SignatureSettings) -> Iterator[ConfigProblem]:
    known = [each.name for each in built_in().signatures]
    for position, name in enumerate(settings.silence):
        if name not in known:
            nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0)[0]
            yield ("silence", position), f"is not a built-in signature: did you mean {nearest}?"
    taken = dict.fromkeys(known, "a built-in signature")
    for position, own in enumerate(settings.add):
        if own.name in taken:
            yield ("add", position, "name"), f"is the name of {taken[own.name]}: choose another"
        taken.setdefault(own.name, "an earlier signature")


def _patterns(settings: SignatureSettings) -> Iterator[ConfigProblem]:
    for position, own in enumerate(settings.add):
        for number, pattern in enumerate(own.match):
            if problem := pattern_error(pattern):
                yield ("add", position, "match", number), problem
        if own.unless is not None and (problem := pattern_error(own.unless)):
            yield ("add", position, "unless"), problem


def _examples(settings: SignatureSettings) -> Iterator[ConfigProblem]:
    own_names = {own.name for own in settings.add}
    for position, own in enumerate(settings.add):
        for number, text in enumerate(own.examples):
            matched = _matching_signatures(text, own, settings)
            if own.name in matched:
                continue
            problem = "does not match: fix the example, `match` or `unless`"
            if others := sorted(matched & own_names):
                problem = f"matches {others[0]} first: narrow that signature, or put this one first"
            yield ("add", position, "examples", number), problem
        for number, text in enumerate(own.counter_examples):
            if own.name in _matching_signatures(text, own, settings):
                problem = "matches: narrow `match`, or add `unless`"
                yield ("add", position, "counter_examples", number), problem


def _matching_signatures(text: str, own: OwnSignature, settings: SignatureSettings) -> set[str]:
    catalogue = catalogue_for(settings)
    return {name for workload in own.workloads for name in names_in(text, catalogue, workload)}
