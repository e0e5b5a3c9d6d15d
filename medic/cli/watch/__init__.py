"""`medic watch`."""
