"""Reports what happened in a period and what it cost.

This package reads nothing itself: the caller passes in the incidents and surveys.
"""
