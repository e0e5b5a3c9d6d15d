"""The handlers of the four Cloud Functions in `main.py`."""
