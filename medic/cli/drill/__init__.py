"""`medic drill`."""
