"""Reads saved logs, in each format that Google Cloud exports."""
