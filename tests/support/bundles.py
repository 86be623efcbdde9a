"""A small estate written through the real store, and bundles of it taken apart and put together again."""

import json
import zipfile

from recorder.compare.advance import advance
from recorder.evidence import signing
from recorder.evidence.bundle import format, writing
from recorder.setup import find_setup
from recorder.store import clusters, database, snapshots, states, writer, writes
from recorder.store.chain import Acknowledgement, AlertSent
from recorder.upkeep import leaks
from recorder.upkeep.prune import Pruner
from recorder.upkeep.redact import Redactor
from schemas import times
from schemas.audit import Write
from schemas.findings import Finding, Transition
from schemas.rules.model import shipped
from schemas.state import State
from schemas.waivers import Exclusion
from tests.support.histories import DAY, add, seen
from tests.support.world import cprec

NEW_YEAR = 1_735_689_600_000  # 2025-01-01


def day(number):
    return NEW_YEAR + int(number * DAY)


class Estate:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder, self.path, self.zip = folder, folder / "history.db", folder / "evidence.zip"
        self.setup = find_setup(None, self.path)

    def record(self, name, days, labels=None, **values):
        """A snapshot on each day, in which `Thing/day` has changed."""
        with database.writable(self.path) as db, database.transaction(db):
            for number in days:
                at = day(number)
                row = clusters.find(db, name) or writer.create_cluster(db, name, at)
                last = snapshots.latest(db, row.id)
                before = states.load(db, row.id, last.number) if last else State()
                state = advance(before, [seen(day=f"day {number}", **values)])
                config = {"name": name, "labels": labels or {}}
                terms = {"started": at - 1, "at": at, "tag": None, "rules": shipped(), "catalogue": []}
                writer.add_snapshot(db, row.id, state, config=config, **terms)
        return self

    def append(self, name, number, payload):
        with database.writable(self.path) as db, database.transaction(db):
            writer.append(db, clusters.named(db, name).id, day(number), payload)

    def prune(self, name, snapshot, number):
        Pruner(self.path, "me", lambda: day(number), len).prune_to(name, snapshot)

    def redact(self, text, number, reason="a leak"):
        Redactor(self.path, "me", lambda: day(number), len).redact(lambda db: leaks.by_text(db, text), reason)

    def run(self, *arguments):
        return cprec("--db", self.path, *arguments)

    def try_export(self, *arguments, days=None):
        period = ("--from", times.iso(day(days[0])), "--to", times.iso(day(days[1]))) if days else ()
        return self.run("export", *arguments, *period, "--output", self.zip)

    def export(self, *arguments, days=None):
        result = self.try_export(*arguments, "--force", days=days)
        assert result.status == 0, result.err
        return self.zip

    @property
    def signer(self):
        return signing.signer(self.setup, len)

    def key(self, *arguments, name="key.pem"):
        (self.folder / name).write_text(self.run("key", *arguments).out)
        return self.folder / name

    def sign_anew(self, members):
        """As someone who has the key would."""
        content = [(name, [body]) for name, body in members.items() if name not in (format.MANIFEST, format.SIGNATURE)]
        writing.pack(self.zip, content, self.signer)
        return self.zip


def with_every_entry(folder):
    """With a row in every table, and an entry of every type."""
    estate = Estate(folder).record("prod", [0, 1], gone=1).record("prod", [2, 3], t="leak-me")
    finding, exclusion = Finding(kind="reset", subject="Thing/day", severity="low", message="m"), Exclusion(reason="r")
    with database.writable(estate.path) as db, database.transaction(db):
        row, at = clusters.named(db, "prod"), day(4)
        add(db, "prod", at, seen(day=4), tag="tagged")
        writer.set_waivers(db, row.id, at, [exclusion])
        writer.add_transitions(
            db, row, at, [Transition(finding, "open"), Transition(finding, "waived", "n", exclusion)]
        )
        writer.append(db, row.id, at, AlertSent("hook", "opened", ((finding.id("prod"), 1),)))
        writer.append(db, row.id, at, Acknowledgement(finding.id("prod"), 1, "seen", "me"))
        writes.add(db, row.id, at, "audit:file", [Write(id="1", at=at, subject="Thing/day", verb="update", actor="a")])
        writes.set_cursor(db, row.id, "audit:file", {"offset": 7})
    estate.redact("leak-me", 5)
    estate.prune("prod", 4, 6)
    return estate.record("prod", [7])


def members_of(path):
    with zipfile.ZipFile(path) as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}


def repack(path, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as bundle:
        for name, body in members.items() if isinstance(members, dict) else members:
            bundle.writestr(name, body)
    return path


def named(members, ending):
    [name] = (name for name in members if name.endswith(ending))
    return name


def rows(members, ending):
    return [json.loads(line) for line in members[named(members, ending)].splitlines()]


def verified(*arguments):
    result = cprec("verify", *arguments, "--format", "json")
    assert result.status == (0 if result.json["ok"] else 1)
    return result.json
