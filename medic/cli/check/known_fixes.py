"""Finds a fix that cured a job's family before, and that the job lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from heapq import nlargest
from typing import Any

from medic.cli.check.recent_jobs import Family
from medic.diagnosis.advice.titles import title
from medic.engine.approve.known_fixes import known_fix_for
from medic.engine.context import StoreContext
from medic.model import CreateJob, Diagnosis, Difference, Evidence, NoFixError, Plan
from medic.model.incident import Incident
from medic.model.playbook import Playbook
from medic.model.record import KnownFix
from medic.workloads.checks.findings import Finding, warning
from medic.workloads.patch import patched
from medic.workloads.source.net_change import fix_of, net_change

FIXES_WITHIN = timedelta(days=180)
INCIDENTS_READ = 5000


class KnownFixes:
    def __init__(self, store: StoreContext, playbooks: Sequence[Playbook[Any]]) -> None:
        self._store, self._playbooks = store, playbooks
        since = store.clock() - FIXES_WITHIN
        # Only the latest fix of each family and cause counts, and the bot remembers those.
        known = (each.record for each in store.store.scan(KnownFix))
        recent = nlargest(
            INCIDENTS_READ, ((e.at, e.incident) for e in known if e and e.at >= since)
        )
        incidents = store.store.get_many(Incident, (id for _, id in recent)).values()
        fixed = (e for e in incidents if e.opened_at >= since and e.family and fix_of(e))
        self._fixed = sorted(fixed, key=lambda each: (each.opened_at, each.id), reverse=True)

    def findings(self, family: Family) -> Iterator[Finding]:
        projects = {each.project for each in family.places}
        for incident in self._fixed:
            is_here = not projects or incident.resource.project in projects
            if not (is_here and family.has(incident.display_name, incident.family)):
                continue
            causes = {each.diagnosis.cause: each.diagnosis for each in incident.attempts}
            found = [e for e in causes.values() if family.is_open_to(e, incident.since)]
            lacking = {each.cause: self._lacking(family, incident, each) for each in found}
            if not (lacking := {cause: lines for cause, lines in lacking.items() if lines}):
                continue
            family.explained.update(lacking)
            cure = net_change(incident)
            # The stored words are those of the pipeline's source, such as its memory limit.
            lines = cure if family.spec.step else [e for each in lacking.values() for e in each]
            words = family.fix(lines, incident.resource.project)
            yield warning(
                f"An earlier run of this job failed ({', '.join(map(title, lacking))}), and on "
                f"{incident.since:%Y-%m-%d} this fixed it: {'; '.join(map(str, cure))}. "
                "The file does not have that fix.",
                f"{words} `medic export {incident.id} --diff` shows the change.",
            )

    def _lacking(self, family: Family, incident: Incident, found: Diagnosis) -> list[Difference]:
        """The playbooks say what the job lacks of the settings that the bot remembers."""
        known = known_fix_for(self._store, incident, found.cause)
        failed_with = {each.before for each in net_change(incident)}
        if not (known and known.incident == incident.id and failed_with):
            return []
        shown, lines = family.evidence(family.job), list[Difference]()
        for playbook in (each for each in self._playbooks if each.name in known.settings):
            setting = known.settings[playbook.name]
            fix = _again(playbook, setting, found, shown)
            if fix and isinstance(fix.change, CreateJob):
                fixed = replace(shown, resource=patched(family.job, fix.change.patch))
                # A setting like "half" always applies again, so only the same value shows a lack.
                is_relative = _again(playbook, setting, found, fixed)
                if not is_relative or any(each.before in failed_with for each in fix.diff):
                    lines += fix.diff
        # A card rounds a timeout, so a job with the figure from the card may lack a few seconds.
        return [each for each in lines if each.before != each.after]


def _again(playbook: Playbook[Any], setting: float, found: Diagnosis, job: Evidence) -> Plan | None:
    try:
        return playbook.again(setting, found, job)
    except NoFixError:
        return None
