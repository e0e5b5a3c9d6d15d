"""The signatures in use: a team's own first, then the built-in ones that it has not silenced."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache, partial

from medic.diagnosis.advice.rule_files import items_in
from medic.diagnosis.logs.lines import OPEN_WARNING_LANDMARK, SplitLine
from medic.diagnosis.logs.matcher import (
    NEEDS_FULL_MATCH,
    Match,
    Matcher,
    PrefilterResult,
    confirmed,
    is_excepted,
)
from medic.diagnosis.logs.signature import Signature, SignatureRole
from medic.diagnosis.logs.stack import Stack
from medic.diagnosis.logs.tracebacks import TRACEBACK_LANDMARKS
from medic.model.advice import Tip
from medic.model.diagnosis import Cause
from medic.model.kinds import Workload
from medic.model.signatures import OwnSignature, SignatureSettings
from medic.model.templates import template_of


class _Matchers:
    """Each workload has its own, because compiling is slow and a process seldom needs two."""

    def __init__(self, signatures: Iterable[Signature], workload: Workload) -> None:
        its_own = [each.for_workload(workload) for each in signatures if workload in each.workloads]
        self._by_words = [each for each in its_own if not each.only_in_errors]
        self.by_level = [each for each in its_own if each.only_in_errors]
        self.of_lines = Matcher(
            (each for each in self._by_words if not each.needs_exception),
            landmarks=(*TRACEBACK_LANDMARKS, OPEN_WARNING_LANDMARK),
        )

    @cached_property
    def of_exceptions(self) -> Matcher:
        """This matcher is separate: it matches almost anything, and exceptions are rare."""
        return Matcher(each for each in self._by_words if each.needs_exception)

    @cached_property
    def of_errors(self) -> Matcher:
        """This matcher is separate, because its common words would slow down every line."""
        return Matcher(self.by_level)


class SignatureCatalogue:
    """Holds signatures in order of precedence. The first one that matches a line decides."""

    def __init__(self, signatures: Iterable[Signature]) -> None:
        self.signatures = tuple(signatures)
        self._positions = {each.name: position for position, each in enumerate(self.signatures)}
        self._matchers = cache(partial(_Matchers, self.signatures))

    def matches(
        self, line: SplitLine, workload: Workload, stack: Stack | None = None
    ) -> Iterator[Match]:
        """Yields every match, the best first. `stack` is given if the line is an exception."""
        matchers, message, template = self._matchers(workload), line.message, line.template
        found = matchers.of_lines.candidates(message, template)
        if stack is not None and (raised := matchers.of_exceptions.candidates(message, template)):
            found = sorted(found + raised, key=lambda each: self._positions[each.signature.name])
        if found:
            yield from confirmed(found, message, template, stack)
        if matchers.by_level and line.is_error:
            found = matchers.of_errors.candidates(message, template)
            yield from confirmed(found, message, template, stack)

    def prefilter(self, workload: Workload) -> Callable[[SplitLine], PrefilterResult]:
        return self._matchers(workload).of_lines.prefilter


class _TeamCatalogue(SignatureCatalogue):
    def __init__(self, settings: SignatureSettings) -> None:
        super().__init__(map(_signature_of, settings.add))
        self._silenced = frozenset(settings.silence)

    def matches(
        self, line: SplitLine, workload: Workload, stack: Stack | None = None
    ) -> Iterator[Match]:
        if self.signatures:
            yield from self._own(line, workload)
        is_silenced = False
        for match in built_in().matches(line, workload, stack):
            signature = match.signature
            if signature.name in self._silenced:
                is_silenced |= signature.cause is not Cause.UNKNOWN
            # Otherwise a more general signature would report the silenced line as a bug.
            elif not is_silenced or signature.cause is Cause.UNKNOWN:
                yield match

    def prefilter(self, workload: Workload) -> Callable[[SplitLine], PrefilterResult]:
        return partial(self._prefilter, workload, built_in().prefilter(workload))

    def _prefilter(
        self, workload: Workload, others: Callable[[SplitLine], PrefilterResult], line: SplitLine
    ) -> PrefilterResult:
        if self.signatures and self._own(line, workload):
            return NEEDS_FULL_MATCH
        result = others(line)
        is_silenced = result.match and result.match.signature.name in self._silenced
        return NEEDS_FULL_MATCH if is_silenced else result

    def _own(self, line: SplitLine, workload: Workload) -> list[Match]:
        """People copy a pattern from the log as they see it, so the labels are searched too."""
        matcher, message, text = self._matchers(workload).of_lines, line.message, line.text
        in_message = matcher.candidates(message, line.template)
        in_text = matcher.candidates(text, template_of(text)) if line.labels else []
        if not (in_message or in_text):
            return []
        found = list(confirmed(in_message, message, line.template, None))
        found += (
            each._replace(start=each.start - len(line.labels))
            for each in confirmed(in_text, text, template_of(text), None)
        )
        return sorted(
            (each for each in found if not is_excepted(each.signature, line.text, line.message)),
            key=lambda each: self.signatures.index(each.signature),
        )


@lru_cache(maxsize=8)
def catalogue_for(settings: SignatureSettings | None) -> SignatureCatalogue:
    return (
        _TeamCatalogue(settings) if settings and (settings.add or settings.silence) else built_in()
    )


@cache
def built_in() -> SignatureCatalogue:
    """Loads the built-in signatures on first use, since the intake functions seldom need them."""
    return SignatureCatalogue(map(Signature.model_validate, items_in(__package__, "signatures")))


def _signature_of(own: OwnSignature) -> Signature:
    fields = own.model_dump()
    if own.advice:
        fields["advice"] = [Tip(say=own.advice, is_literal=True, leads=True)]
    if own.cause is Cause.NONE:
        # The header of a harmless exception's traceback is harmless too.
        harmless = {"role": SignatureRole.NOISE, "cause": Cause.UNKNOWN, "clears": {"traceback"}}
        return Signature.model_validate(fields | harmless)
    return Signature.model_validate(fields | {"role": SignatureRole.CAUSE, "in_warnings": True})
