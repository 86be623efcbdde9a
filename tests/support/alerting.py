"""An alerter whose clock and threads a test drives, on a real record."""

import json
import sqlite3
from contextlib import closing

import pytest
import yaml

from recorder.alerts.alerter import Alerter
from recorder.daemon.health import Health
from recorder.setup import find_setup
from recorder.store import clusters, database, writer
from schemas.findings import Finding, Transition
from schemas.rules.model import shipped
from schemas.state import State
from tests.support.receiver import Receiver

MINUTE, HOUR = 60_000, 3_600_000


def finding(kind="drift", subject="kube-apiserver/cp1", setting="profiling", **fields):
    usual = {"severity": "medium", "message": "It differs.", "value": True}
    return Finding(kind=kind, subject=subject, setting=setting, **usual | fields)


class Alerting:
    def __init__(self, folder, hook):
        self.folder, self.hook, self.now = folder, hook, 1_800_000_000_000
        self.config, self.database = folder / "cprec.yaml", folder / "history.db"
        self.outbox = folder / "history.db.outbox"
        self.settings = {"database": "history.db", "interval": "5m", "clusters": [{"name": "prod", "context": "none"}]}

    def configure(self, *routes, **alerts):
        """Without a route, there is one to `hook`."""
        self.settings["alerts"] = {"routes": list(routes) or [{"webhook": self.hook.url}], **alerts}
        return self.setup()

    def setup(self):
        self.config.write_text(yaml.safe_dump(self.settings, sort_keys=False))
        return find_setup(self.config, None)

    def start(self, *routes, **alerts):
        self.configure(*routes, **alerts)
        self.restart()

    def restart(self, watching=()):
        self.health = Health(lambda: self.now)
        self.health.watch(watching)
        self.alerter = Alerter(self.setup(), self.health, lambda: self.now)
        self.run()

    def run(self, later=0, without=None):
        """Lets that time pass, and every job do all that it can."""
        self.now += later
        for _ in range(3):
            for name, worker in self.alerter.workers.items():
                while name != without and worker.step():
                    pass

    def write(self, *opened, cluster="prod", resolved=(), superseded=(), **state):
        """A snapshot, five minutes on, with these changes to the findings."""
        self.now += 5 * MINUTE
        with database.writable(self.database) as db, database.transaction(db):
            row = clusters.find(db, cluster) or writer.create_cluster(db, cluster, self.now)
            times = {"started": self.now, "at": self.now}
            writer.add_snapshot(db, row.id, State(**state), **times, tag=None, config={}, rules=shipped(), catalogue=())
            changes = {"resolved": resolved, "superseded": superseded, "open": opened}
            transitions = [Transition(each, state) for state, findings in changes.items() for each in findings]
            writer.add_transitions(db, row, self.now, transitions)

    def snapshot(self, *opened, **more):
        """The bodies that `hook` gets for it."""
        before = len(self.hook.bodies)
        self.write(*opened, **more)
        self.run()
        return self.hook.bodies[before:]


def deliveries(path):
    """The chain's entries for alerts."""
    with closing(sqlite3.connect(path)) as db:
        rows = db.execute("SELECT at, payload FROM chain WHERE type = 'alert' ORDER BY seq")
        return [json.loads(payload) | {"at": at} for at, payload in rows]


def told(bodies):
    return [(body["event"], body["state"]) for body in bodies]


@pytest.fixture
def rig(tmp_path):
    with Receiver() as hook:
        yield Alerting(tmp_path, hook)
