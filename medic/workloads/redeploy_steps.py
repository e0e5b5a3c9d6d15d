"""The steps of a redeploy, in order. The bot and the script on a card both follow them."""

from datetime import timedelta
from enum import Enum

HEALTHY_WITHIN = timedelta(minutes=30)
TRIAL = timedelta(minutes=30)
"""How long a smaller machine serves the traffic before the old deployment is undeployed."""


class RedeployStep(Enum):
    """A step of a redeploy.

    An incident stores its name in lower case, and a card shows its value.
    """

    DEPLOY = "Deploying a copy on the new machine"
    WARM = "Giving the copy as many replicas as are running"
    HEALTH = "Waiting for the copy's replicas"
    MOVE = "Moving the traffic to the copy"
    SETTLE = "Leaving the copy's replicas to its autoscaler"
    TRIAL = "Trying the copy on real traffic, with the old one kept"
    RETIRE = "Undeploying the old one"

    MOVE_BACK = "Moving the traffic back"
    DISCARD = "Undeploying the copy"


ROLLBACK_STEPS = (RedeployStep.MOVE_BACK, RedeployStep.DISCARD)
"""The steps to take if a step between the deploy and the last step fails."""


def forward_steps(*, is_scale_down: bool) -> list[RedeployStep]:
    left_out = ROLLBACK_STEPS if is_scale_down else (*ROLLBACK_STEPS, RedeployStep.TRIAL)
    return [step for step in RedeployStep if step not in left_out]
