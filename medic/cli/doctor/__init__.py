"""`medic doctor`."""
