"""Copies the audit trail to Cloud Logging, and verifies it."""
