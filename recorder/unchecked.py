"""What nobody is checking: all that a cluster without findings says nothing about."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from recorder.compare.advance import CONFIGZ
from schemas.clouds.subjects import PROVIDERS
from schemas.records import Json
from schemas.state import Coverage
from schemas.wording import some

# By key: in brief, and with the remedy.
REASONS = {
    "unrecorded": ("never recorded", "it is configured, but has never been recorded"),
    "unconfigured": ("not in the config", "it is no longer in the config: put it back, or `cprec cluster retire` it"),
    "no-schedule": ("no schedule", "with no `interval` or `cron`, nothing notices when snapshots stop"),
    "no-code": ("no code", "nothing is `declared`, so drift from code goes unseen"),
    "no-ssh": ("no on-disk view", "with no `ssh`, what the next restart loads is unknown"),
    "no-objects": ("no objects", "RBAC and policy objects are not read: that takes the API, and `objects`"),
    "no-governs": ("nothing governed", "with no `governs`, an object that nothing declares is no finding"),
    "unmanaged": ("unmanaged objects", "objects that no code declares and no tool manages"),
    "off": ("sources off", "sources that are off"),
    "hidden": ("sources hidden", "sources that the provider hides"),
}


class Unchecked(NamedTuple):
    what: str  # a key of REASONS
    which: str | None = None

    @property
    def detail(self) -> str:
        return REASONS[self.what][1] + (f": {self.which}" if self.which else "")


def unchecked(
    config: Mapping[str, Json], coverage: Sequence[Coverage], objects: Mapping[str, int], scheduled: bool
) -> Iterator[Unchecked]:
    """`config` is the cluster's, as its last snapshot recorded it."""
    reads_objects = config.get("objects", True) and any(item.source.startswith("api:") for item in coverage)
    present = {
        "no-schedule": scheduled,
        "no-code": config.get("declared"),
        "no-ssh": not config.keys().isdisjoint(("ssh", *PROVIDERS)),  # a provider's nodes are made anew, not restarted
        "no-objects": reads_objects,
        "no-governs": config.get("governs") or not reads_objects,
    }
    yield from (Unchecked(what) for what, is_there in present.items() if not is_there)
    if objects["unmanaged"]:
        yield Unchecked("unmanaged", str(objects["unmanaged"]))
    by_ssh = CONFIGZ if "ssh" in config and config.get("kubelet_config") != "off" else None
    for outcome in ("off", "hidden"):
        if sources := [item.source for item in coverage if item.outcome == outcome and item.source != by_ssh]:
            yield Unchecked(outcome, some(sources))
