"""Reads and edits a job's command line and environment."""
