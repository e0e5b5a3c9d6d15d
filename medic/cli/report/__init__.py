"""`medic report`."""
