"""The results of `medic scan`: their data, totals, wording and HTML page."""
