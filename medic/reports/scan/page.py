"""Renders a scan as one HTML page, in the same style as a report."""

from medic.reports import words
from medic.reports.charts import BarChart, chart
from medic.reports.page import BARS, environment, waste_chart
from medic.reports.scan import words as said
from medic.reports.scan.scan import Scan


def render(scan: Scan) -> str:
    template = environment().get_template("scan.html")
    return template.render(
        scan=scan, words=words, said=said, causes=_causes(scan), waste=waste_chart(scan.waste)
    )


def _causes(scan: Scan) -> BarChart:
    rows = sorted(scan.causes, key=lambda row: -row.lost.count)[:BARS]
    return chart(
        (
            said.cause(row),
            f"{row.lost.count:,}",
            {
                "fixed": row.lost.count - (unfixed := row.verdicts.get("no_fix", 0)),
                "other": unfixed,
            },
        )
        for row in rows
    )
