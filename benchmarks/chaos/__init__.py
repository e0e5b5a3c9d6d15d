"""Runs the real handlers under random faults, and checks the result in the sandbox.

A schedule is one simulated run, whose seed decides its config, its problems and its faults.
"""
