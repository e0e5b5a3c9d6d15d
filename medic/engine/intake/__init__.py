"""Turns signals into incidents, with one incident for each problem."""
