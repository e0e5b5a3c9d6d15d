"""A team with the bot installed: the real handlers and clients, in one process, on the sandbox."""

import json
from collections import Counter
from dataclasses import replace
from datetime import timedelta

from flask import Request

from handlers import signals, slack, work
from medic.app.wiring import Bot
from medic.cli.demo.setup import APPROVER, configure
from medic.cli.demo.stories import REGION, custom_job
from medic.engine.intake.dedup import open_finding
from medic.model.audit import AuditRecord
from medic.model.diagnosis import Diagnosis
from medic.model.incident import Incident
from medic.model.kinds import Kind
from medic.model.signal import Resource
from medic.sandbox import Needs, Traffic
from medic.store import queries

HUNGRY = Needs(minutes=10, ram_gb=41)
SWEEP = "gcr.io/acme-ml/sweep:1"


def choices(card):
    """Its buttons but for Wrong diagnosis, which stays when nothing is left to decide."""
    return [each for each in card.buttons if each["action_id"] != "dispute"]


class Team:
    def __init__(self, box, folder):
        self.box = box
        self.folder = folder
        self.expects_nacks = False
        self.configure()
        for topic in (box.pubsub.alert_topic, box.pubsub.log_topic):
            box.pubsub.subscribe(topic, lambda push: signals.receive(self.bot, push))
        box.pubsub.subscribe(box.pubsub.work_topic, lambda push: work.work(self.bot, push))
        box.slack.interactivity = self.post_to_on_slack

    def configure(self, **settings):
        """Deploys again, with these top-level keys of medic.yaml replaced."""
        self.environ = configure(self.box, self.folder, **settings)
        self.bot = Bot(self.environ)
        self.bot.clock = lambda: self.box.now  # Over HTTP, it would be a third of a test's time.

    def configure_slack(self, slack, **settings):
        usual = {"channel": self.box.slack.channel, "approvers": [APPROVER]}
        self.configure(slack=usual | slack, **settings)

    def overlay(self, part, **methods):
        """Replaces some methods of one part of the engine's context, and returns the real part."""
        real = getattr(self.bot.context, part)

        class Overlay:
            def __getattr__(self, name):
                return methods.get(name) or getattr(real, name)

        self.bot.context = replace(self.bot.context, **{part: Overlay()})
        return real

    def after_step(self, event, then):
        """Calls `then` once, right after a worker has committed this step."""
        pending = [then]

        def commit(*records):
            committed = store.commit(*records)
            if pending and any(getattr(record, "event", None) == event for record in records):
                pending.pop()()
            return committed

        store = self.overlay("store", commit=commit)

    def post_to_on_slack(self, body, headers):
        request = Request.from_values(method="POST", data=body, headers=headers)
        return slack.answer(self.bot, request)[1]

    def submit(self, needs=HUNGRY, *, name="trainer", machine=None, args=(), image=None, **fields):
        job = custom_job(name, machine or {"machineType": "n1-standard-8"}, list(args))
        job["jobSpec"] |= {"scheduling": fields.pop("scheduling", None)}
        if image:
            job["jobSpec"]["workerPoolSpecs"][0]["containerSpec"]["imageUri"] = image
        return self.box.jobs.submit(REGION, job | fields, needs)

    def sweep(self, count, needs=HUNGRY, **fields):
        """Jobs of one family, which differ in one argument."""
        return [
            self.submit(needs, name=f"sweep-{n}", image=SWEEP, args=[f"--seed={n}"], **fields)
            for n in range(count)
        ]

    def deploy(self, per_minute=3300, slow_share=0, **options):
        """An endpoint that was fine, and from now on has this traffic."""
        options = {"min_replicas": 2, "max_replicas": 2} | options
        calm = Traffic(per_minute=900, capacity_per_replica=1000)
        name = self.box.endpoints.deploy(REGION, "scorer", traffic=calm, **options)
        self.set_traffic(name, per_minute, slow_share)
        return name

    def set_traffic(self, name, per_minute, slow_share=0):
        traffic = Traffic(per_minute=per_minute, capacity_per_replica=1000, slow_share=slow_share)
        self.box.endpoints.set_traffic(name, traffic)

    def find(self, name, cause, model=None):
        """Opens an incident as the patrol would, and says whether it could."""
        resource = Resource(kind=Kind.JOB, project=self.box.project, id="").sibling(name)
        diagnosis = Diagnosis(cause=cause, confidence="high", deployed_model=model)
        opened = open_finding(self.bot.store_ctx, resource, diagnosis, "found")
        self.box.tick()
        return opened

    def models(self, endpoint):
        return self.box.endpoints.get(endpoint).get("deployedModels", [])

    def replicas(self, endpoint):
        resources = self.models(endpoint)[0]["dedicatedResources"]
        return resources["minReplicaCount"], resources["maxReplicaCount"]

    def wait(self, **span):
        """Lets a long time pass with one tick, at its end."""
        self.box.skip(timedelta(**span))
        self.box.tick()

    def publish(self, payload, **attributes):
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self.box.pubsub.publish(self.box.pubsub.alert_topic, data, **attributes)
        self.box.settle()

    def latest(self, kind=None):
        return next((each for each in self.incidents if kind in (None, each.resource.kind)), None)

    def until(self, state, minutes=120, of=None):
        """Lets time pass until the newest incident, of one kind or any, is in this state."""
        for _ in range(minutes):
            if (latest := self.latest(of)) and latest.state == state:
                return latest
            self.box.tick()
        raise AssertionError(f"never {state}: {[(i.state, i.note) for i in self.incidents]}")

    def until_card(self):
        """Lets time pass until the first card is posted, which may be an early one."""
        for _ in range(120):
            if self.box.slack.messages:
                return self.latest()
            self.box.tick()
        raise AssertionError("no card")

    def button(self, label="Approve"):
        """The sums of money at the end of a label can be left out."""
        texts = ((each, each["text"]["text"]) for each in self.card.buttons)
        return next(each for each, text in texts if label in (text, text.partition(":")[0]))

    def click(self, label="Approve", user=APPROVER, *, button=None, settle=True):
        assert self.box.slack.click(self.card, button or self.button(label), user=user) == 200
        if settle:
            self.box.settle()

    def command(self, text, user=APPROVER, **options):
        assert self.box.slack.command(text, user=user, **options) == 200
        self.box.settle()

    def calls(self, method):
        return [request for name, request in self.box.calls if name == method]

    @property
    def sent(self):
        """The methods of the changes that Google took."""
        return [change.method for change in self.box.changes]

    @property
    def replies(self):
        return [reply.text for card in self.box.slack.messages for reply in card.replies]

    @property
    def incidents(self):
        return list(self.bot.store.query(Incident, queries.INCIDENTS))

    @property
    def states(self):
        return Counter(each.state for each in self.incidents)

    @property
    def incident(self):
        (only,) = self.incidents
        return only

    @property
    def trail(self):
        return list(self.bot.store.query(AuditRecord, queries.CHAIN, self.incident.id))

    @property
    def events(self):
        return [record.event for record in self.trail]

    @property
    def whisper(self):
        return self.box.slack.private[-1][1]

    @property
    def card(self):
        (only,) = self.box.slack.messages
        return only

    @property
    def choices(self):
        return choices(self.card)

    @property
    def card_text(self):
        return json.dumps(self.card.blocks, ensure_ascii=False)
