"""Runs the bot on the sandbox in a separate process, to measure only its own time and memory."""

REGION = "us-central1"
T4 = {"machineType": "n1-standard-8", "acceleratorType": "NVIDIA_TESLA_T4", "acceleratorCount": 1}
