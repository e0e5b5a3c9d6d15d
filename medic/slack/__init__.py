"""Reads signed requests from Slack, and renders and posts cards."""
