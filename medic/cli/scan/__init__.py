"""`medic scan`."""
