"""A cluster's operations, and which of them Google started."""

import re
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from collectors.clouds.api import Gone
from collectors.clouds.visit import Visit, each
from collectors.deadline import Deadline
from collectors.instants import instant
from schemas.clouds.subjects import Update, subject
from schemas.config import Gke
from schemas.errors import SourceError
from schemas.records import Json, Reading

SOURCE = "gke:updates"
_CLUSTER = subject("gke", "cluster")
# A link names the project by its number, and says `zones` or `locations`.
_TARGET = re.compile(r"/(?:zones|locations)/([^/]+)/clusters/([^/]+)(?:/nodePools/([^/]+))?")
_CHANGE_NO_SETTING = {"AUTO_REPAIR_NODES", "SET_NODE_POOL_SIZE"}
_LEAVE_POOLS_ALONE = {"UPGRADE_MASTER", "SET_LABELS", "SET_MAINTENANCE_POLICY", "SET_MASTER_AUTH", "RESIZE_CLUSTER"}
_ALWAYS_AUTOMATIC = {"AUTO_UPGRADE_NODES", "REPAIR_CLUSTER", "RESIZE_CLUSTER"}
_MAY_BE_UPGRADES = {"UPGRADE_MASTER", "UPGRADE_NODES", "UPDATE_CLUSTER"}
_SAME_START = 5 * 60_000  # milliseconds between the starts of an upgrade and of its operation


def location_path(place: Gke) -> str:
    return f"projects/{place.project}/locations/{place.location}"


def cluster_path(place: Gke) -> str:
    return f"{location_path(place)}/clusters/{place.name}"


def read(visit: Visit[Gke], deadline: Deadline, is_provided: Callable[[str], bool]) -> Reading:
    """Each cluster asks for itself, so that the list is never older than what `describe` saw."""
    reply = visit.cloud.call("list_operations", deadline, parent=location_path(visit.place))
    gaps = []
    if missing := sorted(reply.get("missingZones", ())):
        gaps.append(f"GKE could not list the operations of {', '.join(missing)}. Try again later.")
    earlier = {update.id: update for update in visit.earlier_history()}
    found = (_update(operation, visit.place, is_provided) for operation in reply.get("operations", ()))
    listed = {
        update.id: replace(update, automatic=True) if earlier.get(update.id, update).automatic else update
        for update in found
        if update
    }
    targets = {update.subjects[0] for update in listed.values() if _may_be_automatic(update)}
    for automatic in each(partial(_automatic, list(listed.values()), visit, deadline), sorted(targets)):
        if isinstance(automatic, SourceError):
            gaps.append(f"Who started an upgrade is not known: {automatic}")
        else:
            listed |= {update.id: replace(update, automatic=True) for update in automatic}
    if not missing:  # GKE forgets operations, and one that was last seen running must not explain all later changes
        earlier |= {
            key: replace(old, done=True, ended=old.started, status="") for key, old in earlier.items() if not old.done
        }
    created = instant(visit.cluster, "createTime") or 0
    # What ended before then happened to an earlier cluster of this name.
    updates = [update for update in (earlier | listed).values() if (update.ended or created) >= created]
    return Reading(SOURCE, "partial" if gaps else "ok", " ".join(gaps[:2]), (visit.history(updates),))


def _update(operation: dict[str, Json], place: Gke, is_provided: Callable[[str], bool]) -> Update | None:
    target = _TARGET.search(operation.get("targetLink", ""))
    kind, started = str(operation.get("operationType", "")), instant(operation, "startTime")
    if not target or target.group(1, 2) != (place.location, place.name) or started is None:
        return None
    if kind in _CHANGE_NO_SETTING or (target[3] and is_provided(target[3])):
        return None
    pools = () if kind in _LEAVE_POOLS_ALONE else (subject("gke", "nodepool", "*"),)
    status = str(operation.get("status", ""))
    return Update(
        id=operation["name"],
        type=kind,
        subjects=(subject("gke", "nodepool", target[3]),) if target[3] else (_CLUSTER, *pools),
        started=started,
        ended=instant(operation, "endTime"),
        done=status == "DONE",
        status="FAILED" if operation.get("error") else status,
        automatic=kind in _ALWAYS_AUTOMATIC,
    )


def _may_be_automatic(update: Update) -> bool:
    return update.type in _MAY_BE_UPGRADES and not update.automatic


def _automatic(updates: list[Update], visit: Visit[Gke], deadline: Deadline, target: str) -> list[Update] | SourceError:
    """For each of a subject's automatic upgrades, the operation that started nearest to it."""
    operation, name = "fetch_cluster_upgrade_info", cluster_path(visit.place)
    if target != _CLUSTER:
        pool = target.rpartition("/")[2]
        if not any(body["name"] == pool for body in visit.cluster.get("nodePools", ())):
            return []
        operation, name = "fetch_node_pool_upgrade_info", f"{name}/nodePools/{pool}"
    try:
        details = visit.cloud.call(operation, deadline, name=name).get("upgradeDetails", ())
    except Gone:
        return []
    except SourceError as error:
        return error
    own = [update for update in updates if update.subjects[0] == target and update.type in _MAY_BE_UPGRADES]
    starts = (instant(detail, "startTime") for detail in details if detail.get("startType") == "AUTOMATIC")
    return [update for start in starts if start and (update := _nearest(own, start))]


def _nearest(updates: list[Update], start: int) -> Update | None:
    near = [update for update in updates if abs(update.started - start) <= _SAME_START]
    return min(near, key=lambda update: (abs(update.started - start), update.id), default=None)
