"""The recorder's own files, and its daemon."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from collectors.locking import try_lock
from recorder import gaps
from recorder.alerts.addresses import Sender, Switch
from recorder.alerts.outbox import Outbox
from recorder.doctor.account import owner, user_name
from recorder.doctor.checks import Check
from recorder.evidence.checkpoints.destinations import destinations
from recorder.setup import Setup
from recorder.store import clusters, database, files, keyfile
from recorder.waivers.reading import read_waivers
from schemas import times
from schemas.errors import CprecError, explained
from schemas.wording import counted

_MIB = 2**20
_LEAST_FREE, _LITTLE_FREE = 8 * _MIB, 512 * _MIB


def check_host(setup: Setup, now: int) -> Iterator[Check]:
    looks = {"database": _database, "key": _key, "waivers": _waivers, "alerts": _alerts, "checkpoints": _checkpoints}
    for name, look in looks.items():
        try:
            yield from look(setup)
        except (CprecError, OSError) as error:
            yield Check(name, "incomplete" if name == "waivers" else "fatal", explained(error))
    yield _daemon(setup)
    with suppress(CprecError, OSError):  # it is told above
        yield from _overdue(setup, now)


def _database(setup: Setup) -> Iterator[Check]:
    path = setup.database
    folder = _existing_above(path)
    free = shutil.disk_usage(folder).free
    yield from _unwritable(path, folder)
    if free < max(_LITTLE_FREE, files.size(path)):  # `redact` and `backup` make a whole copy
        told = f"only {free // _MIB} MiB are free in {folder}."
        yield Check("space", "fatal" if free < _LEAST_FREE else "warning", told, "Free some, or set `retention`.")
    if not path.exists():
        files.refuse_if_removed(path)
        yield Check("database", "ok", f"{path} will be made by the first snapshot; {free // _MIB} MiB free")
        return
    with database.readable(path) as db:
        if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise CprecError(f"{path} is damaged. Run `cprec verify`, and restore a backup.")
        rows = clusters.every(db)
    if (expected := files.expected_id(path)) and all(row.uid != expected for row in rows):
        raise CprecError(f"{path} was replaced by another record. `cprec snapshot` says how to go on.")
    recorded = counted(len(rows), "cluster")
    yield Check("database", "ok", f"{path}: {recorded}, {files.size(path) / _MIB:.1f} MiB; {free // _MIB} MiB free")
    yield from _exposed("database", path)


def _unwritable(path: Path, folder: Path) -> Iterator[Check]:
    """Such as the lock that a command run as root has left."""
    locks = files.beside(path, ".locks")
    own = [folder, path, *(files.beside(path, suffix) for suffix in (*files.SIDECARS, files.ID)), locks]
    own.append(Outbox(path).path)
    with suppress(OSError):
        own += sorted(locks.iterdir())
    if closed := [each for each in own if each.exists() and not os.access(each, os.R_OK | os.W_OK)]:
        me, uid = user_name(os.geteuid()), owner(path)
        if uid == os.geteuid():
            fix = f"Run `sudo chown {me}: {shlex.join(map(str, closed))}`, and check its mode and its mount."
        else:
            fix = "Run as its owner, or name another `database`."
        yield Check("database", "fatal", f"{me} may not write to {', '.join(map(str, closed))}.", fix)


def _key(setup: Setup) -> Iterator[Check]:
    path = setup.key_file
    if path.exists():
        keyfile.fingerprinter(path, create=False)
        yield Check("key", "ok", str(path))
        yield from _exposed("key", path)
    elif not os.access(_existing_above(path), os.W_OK):
        yield Check("key", "fatal", f"{path} cannot be made.", "Name another place with `fingerprint_key`.")
    elif setup.database.exists():
        told = f"{path} is gone. Under a new key, secrets cannot be compared with those recorded so far."
        yield Check("key", "warning", told, "Restore it before the next snapshot.")
    else:
        yield Check("key", "ok", f"{path} will be made by the first snapshot")


def _waivers(setup: Setup) -> Iterator[Check]:
    path = setup.waivers_file
    count = len(read_waivers(path))
    yield Check("waivers", "ok", f"{path}: {count} waived or excluded" if path.exists() else f"none in {path}")


def _alerts(setup: Setup) -> Iterator[Check]:
    """The outbox and each secret must be readable. Nothing is sent."""
    alerts, outbox = setup.config.alerts, Outbox(setup.database)
    if outbox.path.exists():
        with outbox.opened() as box:
            box.letters("waiting")
    if alerts.heartbeat:
        Switch(alerts.heartbeat, setup.base)
    if senders := [Sender(route, setup.base) for route in alerts.routes]:
        yield Check("alerts", "ok", f"{counted(len(senders), 'route')}, which `cprec alerts test` tries")
    else:
        yield Check("alerts", "note", "there is no route, so nobody is told of findings.")


def _checkpoints(setup: Setup) -> Iterator[Check]:
    """Each secret must be readable. Nothing is sent."""
    if config := setup.config.checkpoints:
        count = len(destinations(config, setup.base))
        yield Check("checkpoints", "ok", f"{counted(count, 'destination')}, which `cprec key --send` tries")


def _exposed(name: str, path: Path) -> Iterator[Check]:
    if (mode := path.stat().st_mode & 0o777) & 0o077:
        fix = f"Run `chmod 600 {shlex.quote(str(path))}`."
        yield Check(name, "warning", f"{path} is open to other users (mode {mode:o}).", fix)


def _existing_above(path: Path) -> Path:
    return next(folder for folder in path.resolve().parents if folder.exists())


def _daemon(setup: Setup) -> Check:
    try:
        with (files.beside(setup.database, ".locks") / "daemon").open("rb") as lock:
            if not try_lock(lock.fileno()):
                return Check("daemon", "ok", f"running as process {lock.read(16).decode(errors='replace').strip()}")
    except FileNotFoundError:
        pass
    except OSError as error:
        return Check("daemon", "note", f"not known: {explained(error)}")
    scheduled = any(cluster.interval or cluster.cron for cluster in setup.config.clusters)
    fix = "`sudo systemctl enable --now cprec` starts the service."
    return Check("daemon", "warning" if scheduled else "note", "none records into this database.", fix)


def _overdue(setup: Setup, now: int) -> Iterator[Check]:
    configured = {cluster.name for cluster in setup.config.clusters}
    with database.readable(setup.database) as db:
        for row in clusters.every(db):
            if row.name in configured and not row.retired and (gap := gaps.present_gap(db, row.id, now)):
                told = f"{row.name} is overdue: its last snapshot is {times.age(now - gap.start)} old."
                yield Check("schedule", "warning", told, "See `journalctl -u cprec`.")
