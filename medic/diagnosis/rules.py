"""Finds the rules for a kind of resource, and makes one diagnosis from all the evidence."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name

from medic.diagnosis.advice.fitting import fitted
from medic.diagnosis.signals import unknown
from medic.diagnosis.signs import Sign
from medic.model.base import Json
from medic.model.changes import Change
from medic.model.chart import Panel
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.evidence import Evidence, MetricQuery, Series
from medic.model.kinds import Workload
from medic.model.masking import mask
from medic.model.printed_secrets import learning_secrets
from medic.model.run import Run
from medic.model.signatures import SignatureSettings
from medic.model.survey import Charge
from medic.workloads.machines import Catalogue


@dataclass(frozen=True, kw_only=True)
class Rules:
    """All that diagnosis knows about one workload. Its row in `medic.model.kinds` names it."""

    diagnose: Callable[[Evidence, SignatureSettings | None], Diagnosis]
    """Diagnoses from the resource's state, its log and its metrics."""
    diagnose_metrics: Callable[[Evidence], Diagnosis | None] = lambda _: None
    """Diagnoses for the patrol, which reads no log. None means that there is nothing to report."""
    queries: Callable[..., tuple[MetricQuery, ...]] = lambda thresholds, long: ()
    """The queries that find problems or, if `long`, waste. `Evidence` holds only one of the two."""
    signs: Sequence[Sign] = ()
    """If there are any, `diagnose_metrics` finds a problem only where one of them shows."""
    fallback_queries: Callable[[MetricQuery], tuple[MetricQuery, ...]] = lambda _: ()
    """The queries to send in place of one that Monitoring refuses."""
    not_reported: Callable[[Evidence], Collection[str]] = lambda _: ()
    """The metrics that this resource cannot have, so that they need not be read."""
    needed: Callable[[Evidence, Cause, str | None], Iterable[str] | None] = lambda *_: None
    """The metrics that can rule out a cause, for a deployed model if given. None means all."""
    same_fix: Mapping[Cause, Cause] = field(default_factory=dict)
    """Causes that share an incident with another cause, because one change fixes both."""
    summarize: Callable[[Evidence], tuple[list[str], list[str]]] = lambda _: ([], [])
    """For metrics that show no problem, what they show and what they leave unknown."""
    charted: Collection[Cause] = ()
    panels: Callable[[Diagnosis, Sequence[Evidence], Sequence[Change]], list[Panel]] = lambda *_: []
    """The panels of the chart, for a cause in `charted`."""
    plotted: Callable[[Diagnosis, Json, Sequence[Change]], Collection[str] | None] = lambda *_: None
    """The metrics that those panels use, for a resource as described now. None means all."""
    charges: Callable[[Json, Catalogue], Iterable[Charge]] = lambda *_: ()
    """What the resource costs now. `medic.savings` prices jobs by itself."""
    own_fields: Collection[str] = ()
    """The fields by which `medic diagnose` recognises a saved file that has no name."""
    saved_types: Json = field(default_factory=dict)
    """The types that the fields of a saved file must have."""
    saved_ids: Callable[[Sequence[Series], Json, set[str]], set[str]] | None = None
    """Picks the resource's ids out of saved metrics, if they differ from its own id."""


def rules_for(workload: Workload) -> Rules:
    rules: Rules = resolve_name(workload.facts.rules)
    return rules


def diagnose(evidence: Evidence, signatures: SignatureSettings | None = None) -> Diagnosis:
    def by_rules(known: Evidence) -> Diagnosis:
        rule = rules_for(known.workload).diagnose
        return rule(replace(known, log=learning_secrets(known.log)), signatures)

    if evidence.baseline:
        from medic.diagnosis.changes import compared  # Most diagnoses need none of its patterns.

        found = compared(by_rules, evidence, evidence.baseline)
    else:
        found = by_rules(evidence)
    lacks_evidence = evidence.gaps or (evidence.unread and not evidence.asked)
    if lacks_evidence and found.cause is Cause.NONE and not Run.of(evidence.resource or {}).is_well:
        found = unknown()
    return fitted(found, evidence).but(gaps=tuple(map(mask, evidence.gaps_in(evidence.unread))))
