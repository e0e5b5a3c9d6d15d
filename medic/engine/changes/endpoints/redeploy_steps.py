"""The steps of a redeploy: deploy a copy on the new machine, and move the traffic to it.

At every step, the traffic goes to a model that is running.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from medic.diagnosis.serving import health, overload_reason
from medic.engine.changes.endpoints.base import EndpointAction, replica_history
from medic.engine.changes.preconditions import recent_metrics
from medic.engine.changes.steps import (
    DONE,
    ExternalChangeError,
    Receipt,
    Send,
    Step,
    StepFailedError,
    done_if,
    operation_call,
)
from medic.errors import PermanentError
from medic.model.base import Json
from medic.model.changes.endpoints import Redeploy, Replicas
from medic.model.changes.redeploy_steps import (
    HEALTHY_WITHIN,
    ROLLBACK_STEPS,
    TRIAL,
    RedeployStep,
    forward_steps,
)
from medic.model.deployed_models import writable
from medic.model.evidence import Evidence
from medic.workloads.endpoints import Deployment, deployments

_Find = Callable[[], Receipt | None]


@dataclass
class RedeploySteps(EndpointAction):
    change: Redeploy

    @property
    def model_to_restore(self) -> Json | None:
        """The old model, or the copy while a rollback is undeploying the copy."""
        move, change = self.incident.attempt.move, self.change
        is_discarding = move and move.step == RedeployStep.DISCARD.name.lower()
        model = self.models.get(change.replacement if is_discarding else change.deployed_model)
        return writable(model) if model and self.split else None

    @property
    def steps(self) -> Sequence[Step]:
        is_scale_down = self.incident.attempt.is_scale_down
        return [self._step(each) for each in forward_steps(is_scale_down=is_scale_down)]

    @property
    def rollback_steps(self) -> Sequence[Step]:
        return [self._step(each) for each in ROLLBACK_STEPS]

    def _step(self, step: RedeployStep) -> Step:
        old, new = self.change.deployed_model, self.change.replacement
        make = partial(Step, step.name.lower(), step.value)

        def with_operation(method: str, find: _Find, prepare: Callable[[], Send]) -> Step:
            is_under_way = self.under_way_check(method)
            return make(find, prepare, is_under_way=is_under_way, is_harmful_if_late=True)

        def undeploying(id: str) -> Step:
            prepare = partial(self._undeploy, id)
            return with_operation("UndeployModel", lambda: done_if(id not in self.models), prepare)

        match step:
            case RedeployStep.DEPLOY:
                return with_operation("DeployModel", self._is_deployed, self._deploy)
            case RedeployStep.WARM:
                return with_operation("MutateDeployedModel", self._is_warm, self._warm)
            case RedeployStep.HEALTH:
                return make(self._health)
            case RedeployStep.MOVE:
                return make(lambda: done_if(old not in self.split), self._move)
            case RedeployStep.SETTLE:
                return with_operation("MutateDeployedModel", self.is_settled, self._settle)
            case RedeployStep.TRIAL:
                return make(self._trial)
            case RedeployStep.RETIRE:
                return undeploying(old)._replace(is_final=True)
            case RedeployStep.MOVE_BACK:
                move_back = partial(self._move_traffic_call, new, old)
                return make(lambda: done_if(new not in self.split), move_back)
            case RedeployStep.DISCARD:
                return undeploying(new)

    def _is_deployed(self) -> Receipt | None:
        return done_if(self.change.replacement in self.models)

    def _deploy(self) -> Send:
        copy = self.change.copy_of(self.models[self.change.deployed_model])
        return operation_call(self.ctx.vertex.deploy, self.change.endpoint, copy)

    def _is_warm(self) -> Receipt | None:
        """Checks whether the copy needs more replicas before it gets the traffic.

        A copy starts at its minimum replica count, and its autoscaler sees no load until it has
        traffic.
        """
        if (move := self.incident.attempt.move) and move.sends:
            self._require_own_counts()
        minimum = self._copy.replicas.min
        return done_if(minimum > self.change.replicas.min or minimum >= (self._old.available or 0))

    def _warm(self) -> Send:
        return self._scale_call(self._copy.replicas.but(min=self._require_old_unscaled().available))

    def is_settled(self) -> Receipt | None:
        if "warm" in self.incident.attempt.skipped:
            return DONE
        self._require_own_counts()
        return done_if(self._copy.replicas == self.change.replicas)

    def _require_own_counts(self) -> None:
        if conflict := self.conflicting_counts(self.incident.attempt.approved_at):
            raise ExternalChangeError(conflict)

    def conflicting_counts(self, since: datetime) -> str:
        """Describes somebody else's change to the copy's replica counts, or returns "".

        The bot sets them twice, the second time to the plan's counts. So two other values mean that
        somebody else has set them too.
        """
        change = self.change
        try:
            counts = replica_history(self.ctx, change.endpoint, change.replacement, since)
        except PermanentError:
            return ""
        if len(set(counts) - {change.replicas}) < 2:
            return ""
        return (
            "Somebody has changed the copy's replicas while the bot was changing them, and may "
            f"have to do it again. They were set to {', then to '.join(map(str, counts))}."
        )

    def _settle(self) -> Send:
        if (found := self._copy.replicas).max != self.change.replicas.max:
            raise ExternalChangeError(f"The copy's replicas have been set to {found}.")
        return self._scale_call(self.change.replicas)

    def _scale_call(self, replicas: Replicas) -> Send:
        change = self.change.scaling(self._copy.replicas, replicas)
        return operation_call(self.ctx.vertex.set_replicas, change)

    def _health(self) -> Receipt | None:
        new = self._copy
        if new.available is None or new.available >= new.replicas.min:
            return DONE
        if self._waited >= HEALTHY_WITHIN:
            raise StepFailedError(f"Only {new.available} of the copy's replicas started.")
        return None

    def _move(self) -> Send:
        old = self._require_old_unscaled()
        is_saving = self.incident.attempt.is_scale_down and self.plan.reversal is None
        if is_saving and (why := overload_reason(self._recent(), old.id)):
            raise StepFailedError(f"It is not safe to scale down now. {why}")
        return self._move_traffic_call(self._require_old_unscaled().id, self.change.replacement)

    def _trial(self) -> Receipt | None:
        since = self.ctx.clock() - self._waited
        is_well, words = health(self._recent(), self.change.replacement, since, is_scale_down=True)
        if is_well is False:
            raise StepFailedError(f"The service got worse on the smaller machine. {words}")
        return done_if(self._waited >= TRIAL)

    def _move_traffic_call(self, source: str, target: str) -> Send:
        self._deployment(target)
        others = {id: share for id, share in self.split.items() if id != source}
        share = others.get(target, 0) + self.split.get(source, 0)
        return self.set_split_call(others | {target: share})

    def _undeploy(self, id: str) -> Send:
        if id in self.split:
            raise ExternalChangeError(f"Model {id} has been given traffic.")
        if len(self.models) == 1:
            raise ExternalChangeError("The other model has been undeployed.")
        # The call has no traffic split, so Vertex also refuses it if the model has traffic.
        return operation_call(self.ctx.vertex.undeploy, self.change.endpoint, id)

    def _require_old_unscaled(self) -> Deployment:
        old = self._old
        if old.replicas != self.change.replicas:
            why = f"The model has been set to {old.replicas}, and the copy has other counts."
            raise StepFailedError(why)
        return old

    def _recent(self) -> Evidence:
        try:
            evidence = recent_metrics(self.ctx, self.incident, self.endpoint, is_trial=True)
        except PermanentError as error:
            raise StepFailedError(f"The bot cannot check the smaller machine. {error}") from error
        self.read_again()
        return evidence

    def _deployment(self, id: str) -> Deployment:
        if id not in self.models:
            raise ExternalChangeError(f"Model {id} has been undeployed.")
        return deployments(self.endpoint)[id]

    @property
    def _old(self) -> Deployment:
        return self._deployment(self.change.deployed_model)

    @property
    def _copy(self) -> Deployment:
        return self._deployment(self.change.replacement)

    @property
    def _waited(self) -> timedelta:
        move = self.incident.attempt.move
        assert move, "a step is under way"
        return self.ctx.clock() - move.since
