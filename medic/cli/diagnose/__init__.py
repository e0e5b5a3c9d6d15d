"""`medic diagnose`."""
