"""The step of a closed incident: expire its change, or wait for quota."""
