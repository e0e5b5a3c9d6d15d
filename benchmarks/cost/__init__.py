"""Estimates the monthly cost of a deployed bot, from its calls in the sandbox and list prices."""
