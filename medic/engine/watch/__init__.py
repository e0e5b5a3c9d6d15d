"""The step of a `watching` incident: wait for evidence, and diagnose it."""
