"""Folds failed jobs into the pipelines, tuning jobs and training pipelines that ran them."""

from collections import defaultdict
from collections.abc import Iterable

from medic.model.signal import Kind, Resource
from medic.reports.scan.scan import Failure
from medic.scan.failed_jobs import FailedJob


class ParentJobs:
    def __init__(self, listed: Iterable[FailedJob]) -> None:
        listed = list(listed)
        self.heads: dict[Resource, FailedJob] = {}
        """All that is known to be part of nothing else."""
        self.strays = {each.resource: each for each in listed if each.resource.kind is Kind.JOB}
        """The CustomJobs that no head has claimed."""
        self._children: defaultdict[Resource, list[FailedJob]] = defaultdict(list)
        self._marked: defaultdict[str, list[Resource]] = defaultdict(list)
        for resource, job in self.strays.items():
            for mark in job.marks:
                self._marked[mark].append(resource)
        for each in listed:
            if each.resource.kind is not Kind.JOB:
                self.adopt(each)

    def adopt(self, head: FailedJob, *also: Resource) -> None:
        self.heads.setdefault(head.resource, head)
        for resource in (*also, *(job for mark in head.claims for job in self._marked[mark])):
            if child := self.strays.pop(resource, None):
                self._children[head.resource].append(child)

    @property
    def absorbed(self) -> int:
        return sum(
            len(self._children[key]) for key, head in self.heads.items() if not head.has_failed
        )

    def costed(self, resource: Resource, failure: Failure) -> Failure:
        """A parent has lost what its failed jobs ran. Its own times include their waits."""
        children = self._children[resource]
        hours, usd = failure.hours, failure.usd
        if children:
            amounts = [each.usd for each in children]
            hours = sum(each.hours for each in children)
            usd = None if None in amounts else sum(filter(None, amounts))
        usd = None if usd is None else round(usd, 4)
        return failure.but(hours=round(hours, 4), usd=usd, children=len(children))
