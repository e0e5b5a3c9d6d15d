# Topics, the pushes to the functions, dead letters and the tick.

locals {
  subscriptions = { for name, each in local.runtime.subscriptions : name => each if local.buttons || !contains(["clicks", "warm"], name) }
  topics        = { for name, topic in google_pubsub_topic.this : name => "projects/${topic.project}/topics/${topic.name}" }
  pushed_to     = toset([for each in local.subscriptions : each.function])
  pubsub_agent  = "serviceAccount:service-${local.number}@gcp-sa-pubsub.iam.gserviceaccount.com"
}

resource "google_pubsub_topic" "this" {
  for_each = toset(["alerts", "logs", "work", "dead-letters"])

  project = local.project
  name    = "${var.name}-${each.key}"

  depends_on = [google_project_service.this]
}

resource "google_pubsub_topic_iam_member" "work" {
  for_each = local.targets

  project = local.project
  topic   = google_pubsub_topic.this["work"].name
  role    = "roles/pubsub.publisher"
  member  = "serviceAccount:${local.accounts[each.key]}"
}

resource "google_service_account" "push" {
  project      = local.project
  account_id   = "${var.name}-push"
  display_name = "Vertex Medic: Pub/Sub's pushes"

  depends_on = [google_project_service.this]
}

# In projects from before April 2021, Pub/Sub cannot sign a push without this.
resource "google_service_account_iam_member" "push_tokens" {
  service_account_id = google_service_account.push.name
  role               = "roles/iam.serviceAccountTokenCreator"
  member             = local.pubsub_agent

  depends_on = [google_pubsub_topic.this]
}

resource "google_cloud_run_service_iam_member" "push" {
  for_each = local.pushed_to

  project  = local.project
  location = local.region
  service  = local.deployed[each.key].service
  role     = "roles/run.invoker"
  member   = "serviceAccount:${local.accounts.push}"
}

resource "google_pubsub_subscription" "push" {
  for_each = local.subscriptions

  project              = local.project
  name                 = "${var.name}-${each.key}"
  topic                = local.topics[each.value.topic]
  filter               = try(each.value.filter, null)
  ack_deadline_seconds = each.value.ack_seconds

  push_config {
    push_endpoint = local.deployed[each.value.function].url

    oidc_token {
      service_account_email = local.accounts.push
    }
  }

  retry_policy {
    minimum_backoff = "${each.value.backoff_seconds[0]}s"
    maximum_backoff = "${each.value.backoff_seconds[1]}s"
  }

  dead_letter_policy {
    dead_letter_topic     = local.topics["dead-letters"]
    max_delivery_attempts = each.value.attempts
  }

  # By default a subscription that is idle for a month is deleted.
  expiration_policy {
    ttl = ""
  }

  depends_on = [google_cloud_run_service_iam_member.push]
}

# A topic keeps nothing. `medic replay` reads this.
resource "google_pubsub_subscription" "dead_letters" {
  project                    = local.project
  name                       = "${var.name}-dead-letters"
  topic                      = local.topics["dead-letters"]
  ack_deadline_seconds       = 120
  message_retention_duration = "${7 * 24 * 3600}s"

  expiration_policy {
    ttl = ""
  }
}

resource "google_pubsub_topic_iam_member" "dead_letters" {
  project = local.project
  topic   = google_pubsub_topic.this["dead-letters"].name
  role    = "roles/pubsub.publisher"
  member  = local.pubsub_agent
}

resource "google_pubsub_subscription_iam_member" "dead_letters" {
  for_each = local.subscriptions

  project      = local.project
  subscription = google_pubsub_subscription.push[each.key].name
  role         = "roles/pubsub.subscriber"
  member       = local.pubsub_agent
}

resource "google_cloud_scheduler_job" "tick" {
  project  = local.project
  region   = local.region
  name     = "${var.name}-tick"
  schedule = "* * * * *"

  pubsub_target {
    topic_name = local.topics["work"]
    # The framework answers 400 to a push with no data, before the bot sees it.
    data       = base64encode("tick")
    attributes = { work = "tick" }
  }

  depends_on = [
    google_firestore_index.this,
    google_project_iam_member.store,
    google_project_iam_member.worker,
    google_pubsub_subscription.push,
    google_pubsub_topic_iam_member.work,
  ]
}
