"""The step of a `verifying` incident: find out whether the fix worked."""
