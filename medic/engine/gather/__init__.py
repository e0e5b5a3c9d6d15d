"""Reads evidence from Google Cloud. Nothing here changes a resource."""
