"""Every event that an audit record can have. `make docs` writes this table into the manual."""

EVENTS = {
    # The diagnosis.
    "seen": "An alert, a log entry or the patrol reported the problem. `detail` has the signal.",
    "waiting": "The bot is waiting for more evidence.",
    "shown_early": "The bot posted the card before the job's last log lines could be read. "
    "`detail` has the diagnosis and each plan.",
    "diagnosed": "The bot named a cause. `detail` has the diagnosis.",
    "opinion_asked": "The bot is about to send a log to a model. `detail` has `project`, "
    "`location`, `model` and the number of `lines`.",
    "opinion": "The model gave its opinion. `detail` has the `opinion`, and the `tokens` used.",
    "no_opinion": "The model could not be asked, or its reply was dropped.",
    "disputed": "Somebody marked the diagnosis as wrong.",
    "stalled": "An error has blocked the bot for five minutes.",
    "resumed": "That error has passed. In the `controls` chain, somebody ended a pause.",
    # The decision.
    "proposed": "The bot offered fixes. `detail` has each plan, with its digest and its verdict.",
    "no_quota": "The quota that a fix needs did not come free in time.",
    "quota_found": "Quota has come free for a fix.",
    "judged_again": "A limit now blocks an offer, or no longer does.",
    "half_approved": "The first of two approvers approved.",
    "decided_early": "Somebody approved or dismissed an offer on an early card. If the rest of "
    "the evidence agrees, `approved` or `dismissed` follows.",
    "approved": "A person or `auto` mode approved a fix. `detail` has the offer, `plan_digest`, "
    "`decided_by`, `before` and `after`.",
    "click_refused": "The bot refused a click, and told the person why.",
    "snoozed": "Somebody snoozed the incident.",
    "raised_again": "The fixes were offered again after a snooze or a maintenance window.",
    "held": "The incident or its change is waiting, for example for a pause to end.",
    "answered": "Somebody took over a problem that the bot could not fix.",
    # The change.
    "sending": "The bot is about to send the change. `detail` has the change, `usd_reserved`, "
    "`usd_ceiling`, `above_limit`, `plan_digest`, `decided_by`, `before` and `after`.",
    "sending_step": "The bot is about to send one call of the change.",
    "step": "One step of the change has ended, and the next has begun.",
    "step_refused": "Google refused a call, and the bot will try it again.",
    "turning_back": "A step failed, and the bot is rolling back the earlier steps.",
    "unclear": "Google gave no clear answer to a call.",
    "sent": "Google accepted the change. `detail` names the job or the operation.",
    "refused": "Google refused the change.",
    "dropped": "The bot did not send an approved change, and offers it again.",
    "late_step": "A delayed call from the bot has taken effect.",
    "overwrote": "A call from the bot overwrote somebody's change.",
    "left_empty": "An endpoint was left with no model.",
    "ready": "The change is in place.",
    "run_skipped": "A Schedule skipped a run when the bot updated it.",
    "not_fixed": "The change did not fix the problem.",
    # A rerun.
    "stuck": "The rerun has been queued for too long.",
    "started": "A rerun that was stuck in the queue has started.",
    "ceiling_near": "The bot asked whether to extend the rerun's spending ceiling.",
    "ceiling_not_near": "The rerun now costs less an hour, and is no longer near its ceiling.",
    "extended": "Somebody raised the ceiling. `detail` has `decided_by`, `usd_ceiling` and "
    "`above_limit`.",
    "ceiling_reached": "The bot is about to cancel the rerun at its ceiling.",
    "ceiling_passed": "The bot could not cancel the rerun: it is paused, or Vertex AI refused.",
    "rerun_ended": "A rerun ended after the bot had finished with its attempt. `detail` has `usd`.",
    # After the incident.
    "schedule_checked": "The bot offered the fix to the run's Schedule, or said why it did not.",
    "expiry_announced": "The bot warned that it will lower the minimum replica count again.",
    "expiry_held": "The raised minimum replica count has to stay for now.",
    "kept": "Somebody chose to keep the raised minimum replica count.",
    "reversed": "A change was undone, was rolled back or expired.",
    "not_reversed": "An undo, a rollback or an expiry could not be made.",
    "followed": "The model was redeployed, and the bot's change now applies to the new one.",
    "handed_over": "A later incident changed the same resource, and now has the Undo button.",
    "took_over": "This incident's expiry now covers an earlier incident's change too.",
    "changed": "Somebody replaced the bot's change, and the bot leaves it as it is.",
    "settled": "The time in which the change could be undone has ended.",
    # The `controls` chain.
    "paused": "Somebody paused the bot.",
    "window_opened": "Somebody opened a maintenance window.",
    "window_closed": "Somebody ended a maintenance window early.",
    "configured": "The bot started with a new config.",
}
"""The name of a state in which an incident ends is an event too."""
