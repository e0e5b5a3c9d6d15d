"""Builds a redeploy script for bash or zsh.

Like the bot, it reads the endpoint before each step.
"""

from shlex import quote
from typing import assert_never

from medic.model.base import Json
from medic.model.changes import Redeploy, Replicas
from medic.workloads.endpoints import redeployed, traffic_split
from medic.workloads.manual.deploying import shown_request
from medic.workloads.manual.rest import HEADERS, argument, root
from medic.workloads.redeploy_steps import (
    HEALTHY_WITHIN,
    ROLLBACK_STEPS,
    TRIAL,
    RedeployStep,
    forward_steps,
)

_POLL_SECONDS = 20
# A failed call and a failed operation both have an `error`.
_FUNCTIONS = (
    f'api() {{ curl -sS -X $1 "$API/$2" {HEADERS} ${{3:+"-d$3"}} '
    "| jq -e 'if .error then error(.error.message) else . end'; }",
    'run() { OP=$(api POST "$E:$1" "$2"); until [ "$(jq .done <<<"$OP")" = true ]; '
    f'do sleep {_POLL_SECONDS}; OP=$(api GET $(jq -r .name <<<"$OP")); done; }}',
    'of() { api GET $E | jq -c ".deployedModels[]|select(.id==\\"$1\\")|$2"; }',
    "move() { S=$(api GET $E | jq --arg a $1 --arg b $2 "
    "'select(.trafficSplit[$a]>0)|{etag,trafficSplit:(.trafficSplit|.[$b]+=.[$a]|.[$a]=0)}'); "
    '[ -z "$S" ] || S=$(api PATCH "$E?updateMask=trafficSplit" "$S"); }',
    "drop() { run undeployModel '{\"deployedModelId\":\"'$1'\"}'; }",
)
_COUNTS = "'.dedicatedResources|[.minReplicaCount,.maxReplicaCount//.minReplicaCount]'"
_MIN_REPLICAS_PLACEHOLDER = 987654321


def redeploy(change: Redeploy, endpoint: Json, *, is_scale_down: bool) -> tuple[str, ...]:
    models = {model.get("id"): model for model in endpoint.get("deployedModels") or ()}
    if change.deployed_model not in models:
        return ("# The model is not on the endpoint now, so there is nothing to copy.",)
    comments, body = shown_request(redeployed(models[change.deployed_model], change), {})
    replicas = change.replicas
    scaling = change.scaling(
        replicas, Replicas(min=_MIN_REPLICAS_PLACEHOLDER, max=replicas.max)
    ).request
    rollback = "; ".join(_command(step, change, body) for step in ROLLBACK_STEPS)

    first, *middle, last = (
        _command(step, change, body) for step in forward_steps(is_scale_down=is_scale_down)
    )
    return (
        *comments,
        "(set -eo pipefail",
        f"API={quote(root('v1beta1', change.endpoint))} E={quote(change.endpoint)} "
        f"OLD={quote(change.deployed_model)} NEW={change.replacement}",
        *_FUNCTIONS,
        f"floor() {{ run mutateDeployedModel {argument(scaling)}; }}".replace(
            str(_MIN_REPLICAS_PLACEHOLDER), "'$1'"
        ),
        f'same() {{ [ "$(of $OLD {_COUNTS})" = "[{replicas.min},{replicas.max}]" ] '
        "|| { echo The model or its replicas have changed.; exit 1; }; }",
        first,
        # These steps run in a subshell, because zsh runs no EXIT trap when a function fails under
        # `set -e`.
        "set +e; (set -e",
        *middle,
        f"); R=$?; set -e; if [ $R != 0 ]; then echo Going back.; {rollback}; exit 1; fi",
        last,
        "echo Done.)",
    )


def moved(change: Redeploy, endpoint: Json) -> dict[str, int]:
    """The traffic split once the copy has the old model's share."""
    split = traffic_split(endpoint)
    if share := split.pop(change.deployed_model, 0):
        split[change.replacement] = split.get(change.replacement, 0) + share
    return split


def _command(step: RedeployStep, change: Redeploy, body: Json) -> str:
    minimum = change.replicas.min
    match step:
        case RedeployStep.DEPLOY:
            return f'same; [ "$(of $NEW .id)" ] || run deployModel {argument(body)}'
        case RedeployStep.WARM:
            running = "N=$(of $OLD .status.availableReplicaCount//0)"
            return f"{running}; [ $N -le {minimum} ] || floor $N"
        case RedeployStep.HEALTH:
            is_up = ".status.availableReplicaCount>=.dedicatedResources.minReplicaCount"
            tries = HEALTHY_WITHIN.seconds // _POLL_SECONDS
            return (
                f"""T=0; until [ "$(of $NEW '.status==null or {is_up}')" = true ]; """
                f"do [ $((T+=1)) -le {tries} ]; sleep {_POLL_SECONDS}; done"
            )
        case RedeployStep.MOVE:
            return "same; move $OLD $NEW"
        case RedeployStep.SETTLE:
            now = "$(of $NEW .dedicatedResources.minReplicaCount)"
            return f'[ "{now}" = {minimum} ] || floor {minimum}'
        case RedeployStep.TRIAL:
            minutes = TRIAL.seconds // 60
            return (
                f"echo Watch errors and latency for {minutes} minutes.; sleep {TRIAL.seconds}; "
                'echo Type yes to keep the smaller machine.; read A; [ "$A" = yes ]'
            )
        case RedeployStep.RETIRE:
            # Vertex AI would undeploy an endpoint's only model even while it has traffic.
            return '[ "$(of $NEW .id)" ]; drop $OLD'
        case RedeployStep.MOVE_BACK:
            return '[ "$(of $OLD .id)" ]; move $NEW $OLD'
        case RedeployStep.DISCARD:
            return "drop $NEW"
        case _:
            assert_never(step)
