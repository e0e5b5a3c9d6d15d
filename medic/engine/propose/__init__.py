"""The step of a `proposed` incident: offer fixes, and wait for a decision."""
