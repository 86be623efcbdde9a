"""All the findings on a cluster's objects."""

from collections.abc import Iterator, Sequence

from recorder.compare.objects import addons, code, events
from recorder.compare.objects.case import ObjectCase
from recorder.compare.objects.declarations import Declarations
from recorder.compare.objects.events import Happening
from recorder.compare.objects.inventory import Inventory
from recorder.compare.objects.meaning.compare import differences
from recorder.compare.objects.meaning.rbac.access import BINDINGS, ROLES, access_in, role_of
from recorder.compare.past import Past
from recorder.compare.views import Views
from schemas.findings import Finding
from schemas.objects import kinds
from schemas.records import Document, component_of


def object_findings(
    now: Views, declarations: Declarations, past: Past, earlier: Sequence[Finding], governs: Sequence[str]
) -> Iterator[list[Finding]]:
    """Lists in which the first finding stands in for the others."""
    inventory = declarations.inventory
    happenings = _happenings(past)
    happenings = _given_effect(happenings, inventory, declarations) | happenings
    standing: dict[str, list[Finding]] = {}
    for finding in earlier:
        standing.setdefault(finding.subject, []).extend(finding.unstacked())
    governed = {label for label in inventory.kinds if kinds.is_named(label, governs)}
    loose = {subject for label in governed for subject in inventory.of_kind(label)}
    of_addons = {subject for subject, addon in kinds.EKS_ADDONS.items() if now.state.slots(addon, "running")}
    for subject in sorted({*declarations.slots, *loose, *happenings, *standing, *of_addons}):
        live, declared = inventory.get(subject), declarations.of(subject)
        untouched = subject not in standing and subject not in happenings and subject not in of_addons
        if untouched and _as_declared(subject, live, declared, inventory):
            continue
        case = ObjectCase(subject, inventory, live, declared, standing.get(subject, ()))
        yield from _grouped(list(_of_object(case, declarations, happenings.get(subject), subject in loose, now, past)))


def _as_declared(subject: str, live: Document | None, declared: Sequence[Document], inventory: Inventory) -> bool:
    """The common case, kept cheap."""
    if live is None or len(declared) != 1:
        return False
    return not differences(subject, declared[0], live, inventory, mode="declared")


def _of_object(
    case: ObjectCase, declarations: Declarations, happening: Happening | None, governed: bool, now: Views, past: Past
) -> Iterator[Finding]:
    rules = now.rules
    disputed = code.conflicts(case, rules)
    code_is_stale = declarations.stale(case.subject)
    yield from _with_unconfirmed(disputed, case.stood("conflict") if code_is_stale else [])
    if not case.inventory.knows(case.subject):
        # What was not read neither opens nor resolves anything. Only what is no longer recorded is let go.
        recorded = case.inventory.slot(case.subject) is not None or not case.inventory.discovered
        yield from (finding for finding in case.standing if finding.kind != "conflict" and recorded)
        return
    reset = [*events.resets(case, happening), *addons.overwritten(case, happening, now, past)]
    yield from reset
    yield from addons.at_risk(case, happening, now)
    drifts = list(code.drifts(case, disputed, declarations))
    unsettled = case.stood("drift") if code_is_stale else list(code.taken_in(case, drifts))
    yield from _with_unconfirmed(drifts, unsettled)
    if governed and not case.declared and (declarations.all_known or case.stood("undeclared")):
        yield from code.undeclared(case, rules)
    is_reset = any(finding.snapshot == case.inventory.state.snapshot for finding in reset)
    explained = is_reset or addons.by_its_addon(case, happening, now, past)
    yield from events.risky_changes(case, None if explained else happening)


def _with_unconfirmed(found: list[Finding], stood: list[Finding]) -> list[Finding]:
    """Code that could not be read again resolves nothing."""
    settings = {finding.setting for finding in found}
    return found + [finding for finding in stood if finding.setting not in settings]


def _grouped(found: list[Finding]) -> Iterator[list[Finding]]:
    """`undeclared` stands in for whatever happened to the object, and on one setting the earlier for the later."""
    whole = [finding for finding in found if finding.kind == "undeclared"]
    groups: dict[tuple[str | None, bool], list[Finding]] = {}
    for finding in found:
        setting = None if whole and finding.kind == "risky-change" else finding.setting
        group = groups.setdefault((setting, finding.kind == "conflict"), [])
        if all((other.kind, other.setting) != (finding.kind, finding.setting) for other in group):
            group.append(finding)
    return iter(groups.values())


def _happenings(past: Past) -> dict[str, Happening]:
    return {
        subject: Happening(before, read, subject in past.existed, subject in past.lately_declared)
        for subject, before, read in past.changed
    }


def _given_effect(
    happenings: dict[str, Happening], inventory: Inventory, declarations: Declarations
) -> dict[str, Happening]:
    """Code vouches for its own half of a grant. The role or binding that is the other half is judged anew."""
    others: dict[str, Happening] = {}
    for subject, happening in happenings.items():
        label, live = component_of(subject), inventory.get(subject)
        if live is None or label not in (*ROLES, *BINDINGS) or subject not in declarations.slots:
            continue
        case = ObjectCase(subject, inventory, live, declarations.of(subject), ())
        if not case.code_covers(None) or not _as_declared(subject, live, case.declared[:1], inventory):
            continue  # it has a finding of its own
        grants = access_in(inventory).to_roles([subject]) if label in ROLES else []
        halves = {role_of(subject, live)} if label in BINDINGS else {grant.binding for grant in grants}
        halves = {half for half in halves if half not in declarations.slots and inventory.get(half)}
        if halves and any(item.weakens for item in case.since(happening.before)):
            others |= dict.fromkeys(halves, Happening(None, happening.read, False, False, indirect=True))
    return others


def was_put_right(finding: Finding, declarations: Declarations) -> bool:
    """Of a finding that has ended. It may also have ended because nothing is compared with the object any more."""
    subject, inventory = finding.subject, declarations.inventory
    case = ObjectCase(subject, inventory, inventory.get(subject), declarations.of(subject), ())
    if not inventory.knows(subject):
        return False
    if case.live is None or finding.kind not in ("drift", "undeclared"):
        return True
    if finding.kind == "undeclared":
        return bool(case.declared) or case.owner is not None
    return case.code_covers(finding.setting) if finding.setting else True
