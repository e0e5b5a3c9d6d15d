"""Offers, the decisions on them, pauses, and the record of changes that can still be undone."""
