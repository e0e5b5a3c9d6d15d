"""The built-in playbooks. Each file has a `Playbook` subclass, which is loaded automatically."""
