# yaml-language-server: $$schema=./medic.schema.json
# Vertex Medic's settings. After an edit, run `medic config check`.
# docs/configuration.md describes every key.

# The mode of each playbook that has none of its own, those of later releases too.
#   off      the diagnosis and advice
#   watch    also the fix and its cost; nothing is changed
#   approve  the fix is applied when an approver says so
mode: watch

# What to watch. Resources are looked for only in the regions listed.
$projects

# `medic scan` and `medic watch` work without Slack; the deployed bot needs a channel.
# Give ids, not names: a channel's is in its About tab, a member's under Copy member ID.
slack:
  $channel
  # Who may approve. A deployed bot knows members, user groups and Google accounts.
  # `medic watch` knows only local:USER, and if nobody is named, takes the user who first ran it.
  # approvers: [U0123ABCD, ada@acme.example, "local:ada"]

# Let playbooks act one at a time, as you come to trust them. In auto, a sure fix needs no click.
# playbooks:
#   retry: auto
#   more_memory: approve
#   raise_replicas: {mode: approve, max_replicas: 12}

# Another mode or channel for some resources.
# rules:
#   - labels: {env: prod}
#     mode: watch

# Every change is held to these. They are the defaults.
limits:
  attempts: 3 # fixes for one incident
  usd_per_fix: 500 # the bot stops a rerun here
  usd_per_day: 1000
  # approvers_above_limit: [U0123ABCD] # who may approve more than that

# Where incidents and the audit trail are kept: a file beside this one, or firestore once deployed.
store: sqlite:medic.db
