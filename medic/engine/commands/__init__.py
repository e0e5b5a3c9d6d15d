"""Handles what people ask for with a click, a slash command or the command line."""
