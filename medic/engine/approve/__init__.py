"""Offers, the decisions on them, and the record of the changes that followed."""
