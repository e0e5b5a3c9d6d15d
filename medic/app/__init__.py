"""Start-up code shared by the functions and the command line: config, playbooks and clients."""
