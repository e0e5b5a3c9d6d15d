"""Takes each incident through its steps: read evidence, diagnose, plan, approve, apply, verify."""
