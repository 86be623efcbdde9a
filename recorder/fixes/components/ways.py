"""Each way picks one value, and then brings to it whatever says otherwise: the code, the ConfigMap and the node."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from recorder.compare.case import Case
from recorder.compare.pools import POOL, is_pool, members_by_pool, pool_of
from recorder.fixes.components import kubeadm
from recorder.fixes.components.advice import plain_advice
from recorder.fixes.components.configmaps import configmap_command, configmap_name
from recorder.fixes.components.nodes import node_step
from recorder.fixes.components.target import Target
from recorder.fixes.installers.choice import MOST_NODES, WRITE_NODES, code_edit, installer_edit, restart_notes, rollout
from recorder.fixes.model import Fix, Problem, Step, Way
from recorder.fixes.snippets import spoken
from schemas.findings import EVENTS
from schemas.records import PATCH, Json, component_of, node_of
from schemas.wording import some


def component_fix(problem: Problem) -> Fix:
    finding, views = problem.finding, problem.views
    pooled = is_pool(finding.subject)
    subjects = members_by_pool(views).get(finding.subject, []) if pooled else [finding.subject]
    nobody = "kubelet/*" if finding.subject.startswith(POOL) else f"{component_of(finding.subject)}/*"
    live = Target(views, subjects[0] if subjects else nobody, finding.setting or "", finding.value)
    if advice := plain_advice(problem, live):
        return advice
    wanted, why = _wanted(problem, live)
    notes = list(_remarks(live))
    # A skew ends only when all of the group agree.
    peers = _peers(live) if finding.kind == "skew" else subjects
    codify = _way(problem, live, "as it is now", [] if pooled else peers, notes)
    revert = _way(problem, replace(live, value=wanted), why, subjects, notes)
    if finding.kind in EVENTS:
        codify = replace(codify, summary=f"{codify.summary} Or close it with {problem.ack}.")
    elif (
        replace(live, value=wanted).at_baseline
        and _declared(live) is None
        and live.running.customised(live.setting, live.value)
    ):
        notes.append("No code covers this, so the revert is then recorded as a reset. Close that with `cprec ack`.")
    if pooled and not live.by_kubeadm and live.installer not in WRITE_NODES:
        notes.append("New nodes take it from their image or launch template. Set it there too.")
    return Fix(codify, revert, tuple(notes))


def _declared(target: Target) -> Target | None:
    found = Case(target.subject, target.views, None).declared(target.setting)
    return replace(target, value=found.value) if found else None


def _wanted(problem: Problem, live: Target) -> tuple[Json, str]:
    finding = problem.finding
    if finding.kind in EVENTS:
        return finding.previous, "as it was before"
    if finding.kind != "skew" and (declared := _declared(live)):
        return declared.value, "as the code says"
    whose = {"pending": "as the files on disk say", "at-risk": "as the next upgrade would", "skew": "as on its peers"}
    return finding.declared if finding.kind == "drift" else finding.expected, whose.get(
        finding.kind, "as the code said"
    )


def _peers(target: Target) -> list[str]:
    return members_by_pool(target.views).get(pool_of(target.views, target.subject), [target.subject])


def _way(problem: Problem, target: Target, why: str, subjects: Sequence[str], notes: list[str]) -> Way:
    """Adds to `notes`."""
    sentences = [f"{target.setting} is to be {spoken(target.value)}, {why}."]
    snippet = path = None
    if edit := code_edit(target) if _needs_code(problem, target) else installer_edit(target):
        snippet, path = edit.snippet, edit.path
        notes += edit.notes
        sentences.append(edit.advice)
        if problem.finding.kind in EVENTS and not edit.declares and not target.differs("running"):
            sentences.append("That alone does not close the finding.")
    if own := rollout(target, subjects):
        notes += own.notes
        return Way(" ".join(filter(None, [*sentences, own.advice])), snippet, path, own.steps)
    steps, places = [], []
    if target.differs("regenerated"):
        if patch := _node_patch(target):
            notes.append(
                f"The kubeadm patch {patch} sets it at each upgrade, whatever the ConfigMap says. Change it there."
            )
        elif "per-node" not in target.running.traits(target.setting) and (
            command := configmap_command(target, problem.reach)
        ):
            steps.append(Step(command))
            places.append(f"the {configmap_name(target)} ConfigMap")
        else:
            notes.append(
                f"The {configmap_name(target)} ConfigMap cannot say this. Only a kubeadm patch outlasts an upgrade."
            )
    on_nodes = [(node_of(subject) or "", node_step(replace(target, subject=subject))) for subject in subjects]
    notes += [step.note for _, step in on_nodes[:MOST_NODES] if step.note]
    commands = [Step(step.command, node) for node, step in on_nodes if step.command]
    if commands:
        places.append(some([step.node or "" for step in commands]))
    notes += restart_notes(len(commands))
    if places:
        sentences.append(f"The commands change {' and '.join(places)}.")
    if target.views.topology.process_fact(target.subject, "runs_as") != "unit" and kubeadm.host_path(target):
        notes.append(f"The pod sees {spoken(target.value)} only through a volume, and every such node needs that path.")
    return Way(" ".join(sentences), snippet, path, (*steps, *commands[:MOST_NODES]))


def _needs_code(problem: Problem, target: Target) -> bool:
    """An event ends only when the code asks for the value. Otherwise the default will do."""
    if Case(target.subject, target.views, None).declares(target.setting, target.value):
        return False
    if problem.finding.kind in EVENTS and not target.running.same(
        target.setting, target.value, problem.finding.previous
    ):
        return True
    return target.differs("declared") if _declared(target) else not target.at_baseline


def _node_patch(target: Target) -> str | None:
    state = target.views.state
    for subject, view in ((target.subject, "regenerated"), (f"{target.component}/*", "declared")):
        for slot in state.slots(subject, view):
            if slot.part.startswith(PATCH) and target.setting in state.entries[slot].document.settings:
                return slot.part.removeprefix(PATCH).partition("@")[0]
    return None


def _remarks(live: Target) -> Iterator[str]:
    if live.by_kubeadm and (field := kubeadm.source_field(live)):
        yield f"kubeadm derives {live.setting} from {field}, which other settings may follow. Prefer to change that."
    if len(live.keys) > 1 and not live.is_field:
        yield f"--{live.keys[0]} is written whole. Take a snapshot before you fix another of its keys."
    others = [subject for subject in live.views.topology.components if subject.startswith(f"{live.component}/")]
    others = [node_of(subject) or "" for subject in others if subject != live.subject]
    if others and live.by_kubeadm:
        yield f"The code and the ConfigMap also govern {some(others)}, which may then need the same step."
    elif others and live.installer in WRITE_NODES:
        yield f"The same code may also govern {some(others)}, which would then need the same step."
