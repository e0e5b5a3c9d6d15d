"""Measures how fast the bot starts and works, and compares each figure with a baseline."""
