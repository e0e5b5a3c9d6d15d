"""The function instances. Each takes one message at a time, and starts cold after a crash."""

import traceback
from collections.abc import Callable
from functools import partial

from benchmarks.chaos.deliveries import ACK_DEADLINE, REDELIVERY, Deliveries, Delivery
from benchmarks.chaos.events import EventLog, Handling
from benchmarks.chaos.faults import FaultMix
from benchmarks.chaos.gate import Gate, Killed
from benchmarks.chaos.scheduler import Runner, Scheduler
from medic.app.wiring import Bot
from medic.errors import TemporaryError
from medic.sandbox import Sandbox


class Instances:
    def __init__(
        self,
        box: Sandbox,
        fault_mix: FaultMix,
        event_log: EventLog,
        deliveries: Deliveries,
        boot: Callable[[Gate], Bot],
    ) -> None:
        self._box, self._fault_mix, self._event_log = box, fault_mix, event_log
        self._deliveries = deliveries
        self.scheduler = Scheduler()
        self._boot = boot
        self._gates: list[Gate] = []
        self._bots: dict[Gate, Bot] = {}

    @property
    def busy(self) -> list[Gate]:
        return [each for each in self._gates if each.runner.is_busy]

    def assign(self, delivery: Delivery) -> Gate:
        gate = next((each for each in self._gates if not each.runner.is_busy), None)
        if gate is None:
            name = f"w{len(self._gates)}"
            gate = Gate(name, Runner(self.scheduler), self._box, self._fault_mix, self._event_log)
            self._gates.append(gate)
        handling = Handling(delivery.what, delivery.command)
        self._event_log.handlings.append(handling)
        self._event_log.note(f"{gate.name} takes {delivery.what}")
        gate.open(handling, on_freeze=partial(self._deliveries.enqueue, delivery, ACK_DEADLINE))
        gate.runner.assign(partial(self._handle, gate, delivery))
        return gate

    def close(self) -> None:
        for gate in self._gates:
            gate.is_dead = True
            gate.runner.close()

    def _handle(self, gate: Gate, delivery: Delivery) -> None:
        try:
            if gate not in self._bots:
                self._bots[gate] = self._boot(gate)
            delivery.deliver(self._bots[gate])
        except Killed:
            del self._bots[gate]
            self._deliveries.enqueue(delivery, ACK_DEADLINE)
        except TemporaryError as error:
            self._event_log.note(f"{gate.name} nacks: {type(error).__name__}")
            self._deliveries.enqueue(delivery, REDELIVERY)
        except BaseException:
            self._event_log.bugs.append(f"{delivery.what} raised {traceback.format_exc(limit=-4)}")
        else:
            self._event_log.note(f"{gate.name} acks")
