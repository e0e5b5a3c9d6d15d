"""The result of `medic audit verify`. It never claims more than was checked."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from medic.cli.audit.read_chains import AllChains
from medic.cli.output import console, say, table
from medic.engine.audit.verify import AuditFinding, Explanation, VerifiedPeriod, compare, findings
from medic.model.base import Json

_CHAINS_NAMED = 5
_REASONS = {
    Explanation.WAITING: "waiting to be copied, says the outbox",
    Explanation.RECENT: "dated in the last ten minutes, so Logging may not list them yet",
    Explanation.EXPIRED: "dated before the log's retention (--retention-days)",
    Explanation.UNEXPLAINED: "with no copy, though there should be one",
}


class AuditStatus(StrEnum):
    VERIFIED = "verified"
    PARTIAL = "partial"
    STORE_ONLY = "store_only"
    INCONCLUSIVE = "inconclusive"
    FINDINGS = "findings"


@dataclass(frozen=True)
class AuditResult:
    chains: int
    records: int
    expired_chains: int
    """The number of chains that lack records or a head, and are old enough to have expired."""
    findings: list[AuditFinding]
    copy_read: bool
    copy_fault: str | None
    compared: int
    not_compared: dict[Explanation, Counter[str]]
    """For each reason, the number of records in each chain that were not compared."""
    outbox_fault: str | None

    @property
    def result(self) -> AuditStatus:
        if self.findings:
            return AuditStatus.FINDINGS
        if self.copy_fault is not None or self.not_compared[Explanation.UNEXPLAINED]:
            return AuditStatus.INCONCLUSIVE
        if not self.copy_read:
            return AuditStatus.STORE_ONLY
        return AuditStatus.VERIFIED if 0 < self.compared == self.records else AuditStatus.PARTIAL

    @property
    def exit_status(self) -> int:
        return {AuditStatus.FINDINGS: 1, AuditStatus.INCONCLUSIVE: 2}.get(self.result, 0)

    def as_json(self) -> Json:
        return {
            "result": self.result,
            "chains": self.chains,
            "records": self.records,
            "expired_chains": self.expired_chains,
            "compared": self.compared,
            "not_compared": [
                {"chain": chain, "reason": reason, "records": records}
                for reason, chains in self.not_compared.items()
                for chain, records in chains.items()
            ],
            "findings": [each._asdict() for each in self.findings],
            "copy_read": self.copy_read,
            "copy_fault": self.copy_fault,
            "outbox_fault": self.outbox_fault,
        }

    def print(self) -> None:
        if self.findings:
            rows = [(f.chain, _positions(f), f.problem, f.message) for f in self.findings]
            console().print(table(("Chain", "Records", "Finding", "Why"), rows, wrap=["Why"]), "")
        say(f"Checked {_count(self.records, 'record')} in {_count(self.chains, 'chain')}.")
        if self.expired_chains:
            expired = _count(self.expired_chains, "chain")
            say(f"Expired, wholly or in part, being older than history_days: {expired}.")
        if self.copy_fault is not None:
            say(f"The copy in Cloud Logging could not be read. {self.copy_fault}")
        if self.copy_read:
            say(f"Compared with the copy in Cloud Logging: {self.compared:,}.")
        for reason, chains in self.not_compared.items():
            if chains:
                say(f"Not compared: {chains.total():,} {_REASONS[reason]}, in {_named(chains)}.")
        if self.outbox_fault:
            say(f"The outbox says that the last copy failed: {self.outbox_fault}")
        say(self._conclusion())

    def _conclusion(self) -> str:
        if self.findings:
            return f"FAILED: {_count(len(self.findings), 'finding')}."
        if not self.copy_read:
            return (
                "Not verified against the copy. The store agrees with itself, but a cut tail, or "
                "a chain that was rewritten or removed, would not show."
            )
        if self.result is AuditStatus.INCONCLUSIVE:
            return (
                "Inconclusive. If the copy has just caught up after a fault, try again in a few "
                "minutes. Otherwise those records were not written by the bot, or the log has "
                "lost them: check audit.project, --retention-days and the project's exclusions. "
                "To read any log bucket but _Default, you need roles/logging.viewAccessor."
            )
        if self.result is AuditStatus.PARTIAL:
            return "No findings, but the records that were not compared rest on the store's word."
        return "Verified: every record matches its hash, its chain and its copy."


def judge(all_chains: AllChains, period: VerifiedPeriod | None, kept_from: datetime) -> AuditResult:
    """Checks every chain. `period` is None if the user did not ask to compare the copy."""
    chains = [all_chains.chains[id] for id in sorted(all_chains.chains)]
    copy_read = period is not None and all_chains.copy_fault is None
    comparisons = {each.id: compare(each, period) for each in chains if period and copy_read}
    errors = (each.outbox.fault for each in chains if each.outbox and each.outbox.fault)
    found = {each.id: findings(each, kept_from) for each in chains}
    return AuditResult(
        chains=len(chains),
        records=sum(len(each.links) for each in chains),
        expired_chains=sum(findings(each) != found[each.id] for each in chains),
        findings=[finding for each in found.values() for finding in each],
        copy_read=copy_read,
        copy_fault=all_chains.copy_fault,
        compared=sum(each.compared for each in comparisons.values()),
        not_compared={
            reason: +Counter({id: each.not_compared[reason] for id, each in comparisons.items()})
            for reason in Explanation
        },
        outbox_fault=next(errors, None),
    )


def _positions(finding: AuditFinding) -> str:
    ends = dict.fromkeys((finding.first, finding.last))
    return " to ".join(str(each) for each in ends if each is not None)


def _named(chains: Counter[str]) -> str:
    return ", ".join(chains) if len(chains) <= _CHAINS_NAMED else _count(len(chains), "chain")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
