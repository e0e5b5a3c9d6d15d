# How each function runs, and what is pushed to it. Tests hold the times to the engine's own.

# docs/deployment.md#functions gives the reasons for these sizes.
functions:
  on_alert:
    cpu: 1
    memory: 256Mi
    timeout_seconds: 60
    concurrency: 8
    max_instances: 2
    secrets: []
  on_log:
    cpu: 1
    memory: 256Mi
    timeout_seconds: 60
    concurrency: 8
    max_instances: 3
    secrets: []
  on_work: &on_work
    cpu: 1
    memory: 1Gi
    timeout_seconds: 540
    # Few, as threads share one core and a change must be sent within 30 seconds of its intent.
    concurrency: 4
    max_instances: 10
    secrets: [SLACK_BOT_TOKEN, SLACK_SIGNING_SECRET]
  # A second service with on_work's code and account. It takes only clicks and slash commands, so a
  # pause never waits for a free instance while on_work is busy.
  on_click:
    <<: *on_work
    entry_point: on_work
    max_instances: 5
  on_slack:
    cpu: 1
    memory: 256Mi
    timeout_seconds: 10
    concurrency: 8
    max_instances: 2
    secrets: [SLACK_SIGNING_SECRET]

secrets:
  SLACK_BOT_TOKEN: slack-bot-token
  SLACK_SIGNING_SECRET: slack-signing-secret
# Each destination in medic.yaml has a secret too, with its name after this. Only on_work gets those.
destination_secret: destination-

# An acknowledgement deadline outlasts its function's timeout, or a message would run twice at once.
subscriptions:
  alerts:
    topic: alerts
    function: on_alert
    ack_seconds: 90
    backoff_seconds: [10, 600]
    attempts: 20
  logs:
    topic: logs
    function: on_log
    ack_seconds: 90
    backoff_seconds: [10, 600]
    attempts: 20
  work:
    topic: work
    function: on_work
    filter: NOT attributes.work = "click"
    ack_seconds: 600
    backoff_seconds: [20, 120]
    attempts: 20
  clicks:
    topic: work
    function: on_click
    filter: attributes.work = "click"
    ack_seconds: 600
    backoff_seconds: [1, 30]
    attempts: 30
  # Keeps an instance of on_log running, so that a failed job's card does not wait for a cold start.
  warm:
    topic: work
    function: on_log
    filter: attributes.warm = "true"
    ack_seconds: 90
    backoff_seconds: [10, 600]
    attempts: 20
