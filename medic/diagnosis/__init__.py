"""Finds the cause of a problem in a resource's state, log and metrics."""
