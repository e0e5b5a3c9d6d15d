"""The step of an `applying` incident: send the approved change to Google Cloud."""
