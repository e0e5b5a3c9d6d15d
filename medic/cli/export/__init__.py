"""`medic export`."""
