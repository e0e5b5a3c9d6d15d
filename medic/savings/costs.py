"""Estimates what each running resource costs an hour."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from medic.model.base import Json
from medic.model.config import Config
from medic.model.evidence import Workload
from medic.model.run import Run
from medic.model.survey import Running
from medic.savings.estimates import SPOT_OFF
from medic.savings.observations import Observation, collect_valid, item_of
from medic.workloads import estimates, notebooks
from medic.workloads.endpoints import deployments
from medic.workloads.jobs import pools
from medic.workloads.machines import Catalogue, catalogue
from medic.workloads.scheduling import on_spot


class Charge(NamedTuple):
    usd_per_hour: float | None
    """The on-demand price."""
    on_spot: bool = False
    deployed_model: str | None = None


def running(project: str, observations: Iterable[Observation], config: Config) -> list[Running]:
    """Returns the running resources, with the most expensive first and those with no price last."""
    prices = catalogue(config.catalogue)
    found = collect_valid(lambda observation: _running(project, observation, prices), observations)
    return sorted(found, key=lambda each: (each.usd_per_hour is None, -(each.usd_per_hour or 0)))


def _running(project: str, observation: Observation, prices: Catalogue) -> Iterator[Running]:
    if not (charges := list(charges_of(observation, prices))):
        return
    item = item_of(project, observation.resource)
    priced = [usd * (1 - SPOT_OFF[0] * spot) for usd, spot, _ in charges if usd is not None]
    remarks = []
    if any(usd and spot for usd, spot, _ in charges):
        remarks.append(f"Spot, taken as {SPOT_OFF[0]:.0%} off")
    if 0 < len(priced) < len(charges):
        remarks.append("only partly priced")
    yield Running(
        resource=item.resource,
        name=f"{item.name} ({'; '.join(remarks)})" if remarks else item.name,
        labels=item.labels,
        usd_per_hour=round(sum(priced), 4) if priced else None,
    )


def charges_of(observation: Observation, prices: Catalogue) -> Iterator[Charge]:
    resource = observation.resource
    if observation.evidence.workload is Workload.ENDPOINT:
        yield from _model_charges(resource, prices)
    elif observation.evidence.workload is Workload.NOTEBOOK:
        if resource.get("state") == "ACTIVE":
            yield Charge(notebooks.usd_per_hour(resource, prices))
    elif Run.of(resource).is_running:
        yield Charge(job_price(resource, prices), on_spot(resource))


def job_price(job: Json, prices: Catalogue) -> float | None:
    return estimates.usd_per_hour(job, prices) if pools(job) else None


def _model_charges(endpoint: Json, prices: Catalogue) -> Iterator[Charge]:
    """Yields each model's charge for its running replicas. A model scaled to zero has none."""
    for id, deployment in deployments(endpoint).items():
        price = prices.usd_per_hour(deployment.machine_spec, "prediction")
        replicas = deployment.available or deployment.replicas.min
        if replicas or deployment.resources != "dedicated":
            yield Charge(price and price * replicas, deployment.is_spot, id)
