"""Calls to Google Cloud services, made with Google's client libraries."""
