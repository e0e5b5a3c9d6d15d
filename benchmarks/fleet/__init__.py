"""Measures how many simulated failing jobs get fixed, and at what cost."""
