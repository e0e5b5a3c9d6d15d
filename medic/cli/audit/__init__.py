"""`medic audit`."""
