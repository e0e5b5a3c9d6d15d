"""Keeps each rerun within the spending ceiling that was approved for it."""
