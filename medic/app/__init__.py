"""What the functions and the command line both start from: config, playbooks and clients."""
