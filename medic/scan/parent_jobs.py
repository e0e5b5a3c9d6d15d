"""Groups failed jobs under the pipeline runs, tuning jobs and training pipelines that ran them."""

from collections import defaultdict
from collections.abc import Iterable

from medic.model.signal import Kind, Resource
from medic.reports.scan.scan import Failure
from medic.scan.failed_jobs import FailedJob


class ParentJobs:
    def __init__(self, listed: Iterable[FailedJob]) -> None:
        listed = list(listed)
        self.top_level: dict[Resource, FailedJob] = {}
        """The jobs that are known to have no parent of their own."""
        self.unclaimed = {each.resource: each for each in listed if each.resource.kind is Kind.JOB}
        """The CustomJobs for which no parent has been found."""
        self._children: defaultdict[Resource, list[FailedJob]] = defaultdict(list)
        self._by_key: defaultdict[str, list[Resource]] = defaultdict(list)
        for resource, job in self.unclaimed.items():
            for key in job.own_keys:
                self._by_key[key].append(resource)
        for each in listed:
            if each.resource.kind is not Kind.JOB:
                self.adopt(each)

    def adopt(self, parent: FailedJob, *also: Resource) -> None:
        self.top_level.setdefault(parent.resource, parent)
        for resource in (*also, *(job for key in parent.child_keys for job in self._by_key[key])):
            if child := self.unclaimed.pop(resource, None):
                self._children[parent.resource].append(child)

    @property
    def absorbed(self) -> int:
        return sum(
            len(self._children[key])
            for key, parent in self.top_level.items()
            if not parent.has_failed
        )

    def with_child_costs(self, resource: Resource, failure: Failure) -> Failure:
        """Returns the failure with the hours and cost of its failed child jobs.

        A parent's own times are not used, because they include the time that its children waited.
        """
        children = self._children[resource]
        hours, usd = failure.hours, failure.usd
        if children:
            amounts = [each.usd for each in children]
            hours = sum(each.hours for each in children)
            usd = None if None in amounts else sum(filter(None, amounts))
        usd = None if usd is None else round(usd, 4)
        return failure.but(hours=round(hours, 4), usd=usd, children=len(children))
