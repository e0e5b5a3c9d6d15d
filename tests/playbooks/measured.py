"""Puts a playbook to whatever the rules make of some evidence."""

from medic.diagnosis.rules import diagnose
from tests.support.usage import evidence


def plans(playbook, resource, *metrics, options=None, **more):
    known = evidence(resource, *metrics, **more)
    diagnosis = diagnose(known)
    assert diagnosis.cause in playbook.causes
    return list(playbook(playbook.options_model(**options or {})).plans(diagnosis, known))
