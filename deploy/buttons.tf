# What Slack's buttons need: an on_slack that Slack may call, and instances that are ready.

locals {
  slack_service = "${var.name}-on-slack"
}

data "google_cloud_run_v2_service_iam_policy" "on_slack" {
  count = local.buttons ? 1 : 0

  project  = local.project
  location = local.region
  name     = local.slack_service

  depends_on = [module.other_functions]
}

# Slack cannot sign in to Google, so on_slack checks Slack's signature instead. Organisations refuse
# a grant to allUsers by default, and Google's advice is to turn off the service's invoker check.
# The Functions API has no such setting, so medic.sh does it, and this tells whoever does not use it.
check "slack_may_call_on_slack" {
  data "google_cloud_run_v2_service" "this" {
    project  = local.project
    location = local.region
    # The data source of a check cannot be left out, and on_work is always there.
    name = local.deployed[local.buttons ? "on_slack" : "on_work"].service

    depends_on = [module.other_functions]
  }

  assert {
    condition = anytrue(concat(
      [!local.buttons, data.google_cloud_run_v2_service.this.invoker_iam_disabled],
      [for each in data.google_cloud_run_v2_service_iam_policy.on_slack : strcontains(each.policy_data, "\"allUsers\"")],
    ))
    error_message = <<-END
      Slack cannot call ${local.slack_service} yet, so no button works. deploy/medic.sh mends this after the apply. If you do not use that script, run:

        gcloud run services update ${local.slack_service} --no-invoker-iam-check --project=${local.project} --region=${local.region}
    END
  }
}

# Slack waits three seconds, cold start included. An instance that is idle between requests costs
# nothing, and Cloud Run keeps one for up to 15 minutes. The tick does the same for on_work.
# on_slack passes this call on to on_click and on_log, which only their subscriptions may call.
resource "google_cloud_scheduler_job" "warm" {
  count = local.buttons ? 1 : 0

  project  = local.project
  region   = local.region
  name     = "${var.name}-warm"
  schedule = "*/5 * * * *"

  http_target {
    http_method = "GET"
    uri         = "${local.deployed["on_slack"].url}/warm"
  }
}
