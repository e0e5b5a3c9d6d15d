"""Tells quickly whether a single entry is worth a diagnosis."""

from medic.diagnosis.logs.catalogue import catalogue_for
from medic.diagnosis.logs.findings import LogFinding
from medic.diagnosis.logs.lines import SplitLine
from medic.diagnosis.logs.matcher import Match
from medic.diagnosis.logs.reader import read_findings
from medic.diagnosis.logs.signature import SignatureRole
from medic.model.evidence import LogLine
from medic.model.kinds import Workload


def has_finding(text: str, workload: Workload) -> bool:
    """Returns whether the text matches a built-in signature of something that may be a problem."""
    findings = _Findings()
    read_findings([LogLine(text)], catalogue_for(None), workload, findings)
    return findings.exist


class _Findings:
    exist = False

    def add(self, finding: LogFinding) -> None:
        self.exist = True

    def note(self, match: Match, line: SplitLine) -> None:
        # Memory errors that the program catches count if there are many of them.
        self.exist |= match.signature.role is SignatureRole.CAUGHT
