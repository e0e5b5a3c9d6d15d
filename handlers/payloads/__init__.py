"""Parses what arrives over Pub/Sub: alerts, log entries, budget messages and signals."""
