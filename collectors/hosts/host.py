"""A whole reply as a reading: what the host has, and what could not be seen of it."""

from collections.abc import Sequence

from collectors.hosts import naming
from collectors.hosts.filetimes import record_file_times
from collectors.hosts.gathered import Gathered
from collectors.hosts.installers import installer_of, overlook_rewriting
from collectors.hosts.ondisk import Definition, from_arguments_file, from_manifest, from_unit, record_on_disk
from collectors.hosts.permissions import record_permissions
from collectors.hosts.reply import Reply
from collectors.hosts.running import Running, reported_version
from collectors.kubeadm.patches import patch_observations
from schemas.errors import SourceError
from schemas.records import COMPONENTS, OBJECT, PROCESS, Document, Node, Unread

_BUNDLES = {"kubelite": "MicroK8s", "rke2": "RKE2", "k0s": "k0s"}


def record_host(host: str, reply: Reply, nodes: Sequence[Node], gathered: Gathered) -> None:
    earlier = (gathered.before(f"Host/{host}", OBJECT) or Document()).facts.get("node")
    node = naming.node_name(reply, nodes, earlier, gathered.parsing)
    gathered.observe(f"Host/{host}", "running", OBJECT, Document(facts={"node": node}))
    overlook_rewriting(reply)
    definitions, all_manifests = _definitions(reply, gathered)
    members, unknown = _less_unlogged(
        naming.members(node, reply.processes, definitions, gathered.parsing), reply, gathered
    )
    for subject in unknown:
        gathered.miss(Unread(subject))
    for subject, member in members.items():
        _record_running(subject, member, installer_of(subject, member, definitions, reply), reply, gathered)
        if member.definitions and reply.root:
            record_on_disk(subject, member.definitions, gathered)
    record_file_times(host, gathered)
    _record_limits(reply, gathered)
    _record_stopped(node, {*members, *unknown}, reply, gathered)
    if not reply.root or not all_manifests or reply.remarks.keys() & {"no-systemd", "bundle"}:
        # Not everything that could start a component was seen, so the lack of one proves nothing.
        for subject in {f"{component}/{node}" for component in COMPONENTS} | members.keys():
            if subject not in members:
                gathered.miss(Unread(subject))
            elif not members[subject].definitions:
                gathered.miss(Unread(subject, "on-disk"))
    _record_patches(host, node, set(members), reply, gathered)
    record_permissions(node, reply, gathered)


def _definitions(reply: Reply, gathered: Gathered) -> tuple[list[Definition], bool]:
    """The manifests and units, and whether all manifests could be read."""
    running = {process.unit: reported_version(process) for process in reply.processes}
    definitions = [from_unit(unit, running.get(unit.name), gathered) for unit in reply.units]
    definitions += [
        from_arguments_file(process, file, reported_version(process), gathered)
        for process in reply.processes
        for file in process.all("arguments")
    ]
    faults = []
    for manifest in reply.manifests:
        try:
            definitions += filter(None, [from_manifest(manifest, gathered)])
        except SourceError as error:
            faults.append(str(error))
    has_pods = any(
        process.static or (process.component == "kubelet" and process.runs_as == "unit") for process in reply.processes
    )
    has_pods |= any(unit.component == "kubelet" for unit in reply.units)
    if reply.pod_folder is None and has_pods and reply.root:
        faults.append("Static pod manifests are not read, because no kubelet config says where they are.")
    elif reply.pod_folder and reply.pod_folder.state not in ("ok", "folder", "missing"):
        faults.append(f"The static pod folder {reply.pod_folder.fault}")
    gathered.problems += faults
    return definitions, not faults


def _less_unlogged(
    members: dict[str, naming.Member], reply: Reply, gathered: Gathered
) -> tuple[dict[str, naming.Member], set[str]]:
    """Less the components that k3s may hold, whose start-up lines are gone and were never read; and their subjects."""
    unlogged = {
        subject: Running(subject, process, reply.root, gathered).seen_before
        for subject, member in members.items()
        for process in member.processes
        if process.unlogged
    }
    if any(unlogged.values()):
        gathered.notes.append(
            "k3s's start-up lines have left its log. What they said stands, but certificates and keys are not read."
        )
    elif unlogged:
        gathered.problems.append(
            "k3s's start-up lines are not in its journal or log, so its components' arguments are unknown. "
            "Restart k3s, and take a snapshot before the log rotates."
        )
    unknown = {subject for subject, seen in unlogged.items() if not seen}
    return {subject: member for subject, member in members.items() if subject not in unknown}, unknown


def _record_running(
    subject: str, member: naming.Member, installer: str | None, reply: Reply, gathered: Gathered
) -> None:
    serving = [process for process in member.processes if "ended" not in process.facts]
    if len(serving) > 1:
        serving = [process for process in serving if "listens" in process.facts]
    if len(serving) == 1:
        Running(subject, serving[0], reply.root, gathered).record(member.definitions, installer)
    elif member.processes:
        problem = f"{subject} is in transition: no one process is serving. Try again when it has restarted."
        gathered.miss(Unread(subject, "running"), problem)
    elif "hidden" in reply.remarks:
        gathered.miss(Unread(subject, "running"))
    else:
        definition = member.definitions[-1]
        problem = f"{subject} is not running, though {definition.unit or definition.path} defines it. See its logs."
        gathered.miss(Unread(subject, "running"), problem)


def _record_stopped(node: str, present: set[str], reply: Reply, gathered: Gathered) -> None:
    """Moving a manifest away is how a static pod is stopped, so a component that has vanished is an outage."""
    expected = {f"{component}/{node}" for component in COMPONENTS}
    # An API server cannot run without an etcd, so that has moved to other hosts. k3s's starts before its own etcd.
    if f"kube-apiserver/{node}" in present and reply.facts.get("installer") != "k3s":
        expected.remove(f"etcd/{node}")
    if unit := reply.facts.get("stopped"):
        gathered.problems.append(f"{unit} is enabled, but not running. See its logs.")
    for subject in sorted(expected - present):
        if unit:
            gathered.miss(Unread(subject))
        elif gathered.before(subject, PROCESS):
            problem = f"{subject} is not running, and nothing defines it any more."
            gathered.miss(Unread(subject), f"{problem} If it is gone for good, take one snapshot without this host.")


def _record_limits(reply: Reply, gathered: Gathered) -> None:
    if not reply.root:
        gathered.miss(Unread(view="on-disk"))
    if "hidden" in reply.remarks:
        gathered.miss(Unread(view="running"), "/proc hides other users' processes (hidepid).")
    if "no-systemd" in reply.remarks:
        gathered.problems.append("System units are not read, because systemctl is missing or did not answer.")
    for name in sorted({_BUNDLES.get(name, "k3s") for name in reply.remarks.get("bundle", ())}):
        how = "are not read over SSH" if name == "k0s" else "are read only if both it and a current probe run as root"
        gathered.problems.append(f"This host runs {name}: the components that it embeds or starts itself {how}.")
    for name in sorted(reply.remarks.get("ignored", ())):
        gathered.notes.append(f"Ignored a process named {name} that is of no static pod or system unit.")


def _record_patches(host: str, node: str, subjects: set[str], reply: Reply, gathered: Gathered) -> None:
    folders = [folder for folder in reply.patch_folders if folder.itself.state != "missing"]
    gathered.notes += [
        f"The patch folder {folder.itself.fault}" for folder in reply.patch_folders if folder not in folders
    ]
    files = [file for folder in folders for file in folder.all("patch")]
    faults = [file.fault for file in [*(folder.itself for folder in folders), *files] if file.fault]
    for fault in faults:  # patches build on each other, so some of them say nothing
        gathered.miss(Unread(view="regenerated"), f"Patches: {fault}")
    if faults:
        return
    contents = [(file.path, file.text.encode()) for file in files]
    observations, notes = patch_observations(contents, node, "regenerated", gathered.parsing)
    gathered.observations += [seen for seen in observations if seen.subject in subjects]
    gathered.notes += notes
    facts = {"patches": [folder.itself.path for folder in folders]}
    gathered.observe(f"Host/{host}", "regenerated", OBJECT, Document(facts=facts))
