"""`who-can` and `what-can`: access at an instant, from the database alone."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Annotated, NamedTuple

import typer

from recorder.cli import answers, formats, options, terminal
from recorder.clock import wall_clock
from recorder.compare.objects.meaning.verdicts import listed
from recorder.forensics import cautions, instants
from recorder.forensics.access import what, who
from recorder.forensics.access.holdings import Holdings
from recorder.forensics.access.question import EVERY_NAMESPACE, Words, spelled, understood
from recorder.forensics.access.remarks import Remark
from recorder.forensics.settings import views_at
from recorder.overview import schedule_of
from recorder.present.text import Span
from recorder.store import clusters, database, snapshots
from schemas import times
from schemas.errors import CprecError
from schemas.objects.awsauth import AWS_AUTH
from schemas.records import Json
from schemas.wording import counted

_Row = dict[str, Json]
_Namespace = Annotated[str | None, typer.Option("--namespace", "-n", metavar="NS", help="Within this namespace.")]
_RESOURCE_HELP = "Such as secrets, deploy, deployments.apps, pods/exec, secrets/NAME or /metrics."
_DECIDING = (
    *("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"),
    *(AWS_AUTH, "eks/access-*", "eks/cluster", "gke/cluster", "aks/cluster"),
)
_NAMED = 10
_LEVELS = ("note", "warning", "incomplete")  # the gravest is printed last, where it is seen
_WHO = itemgetter("kind", "namespace", "name")
_GRANT = itemgetter("kind", "namespace", "name", "binding", "scope", "via", "mapped_by")


class _Answer(NamedTuple):
    title: str
    rows: list[_Row]
    remarks: list[Remark]


def who_can(
    context: typer.Context,
    cluster: options.OneCluster,
    verb: Annotated[str, typer.Argument(metavar="VERB", help="Such as get, create or impersonate.")],
    resource: Annotated[str, typer.Argument(metavar="RESOURCE", help=_RESOURCE_HELP)],
    namespace: _Namespace = None,
    everywhere: Annotated[bool, typer.Option("--all-namespaces", "-A", help="In at least one namespace.")] = False,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="For this one object.")] = None,
    any_name: Annotated[bool, typer.Option("--any-name", help="Also those who can for named objects only.")] = False,
    subresource: Annotated[str | None, typer.Option(metavar="NAME", help="Such as exec or scale.")] = None,
    at: options.At = None,
    form: options.ListFormat = "table",
) -> None:
    """List who could do something at an instant.

    Each comes with the binding behind it. Without -n it is who could in all namespaces at once. Exits with 3 if the
    list may be incomplete.

    Examples:
        cprec who-can prod create pods/exec -n shop --at 2026-03-04T03:12Z
    """
    if everywhere and namespace:
        raise CprecError("-n and --all-namespaces do not go together. Leave one of them out.")
    words = Words(verb, resource, EVERY_NAMESPACE if everywhere else namespace or None, name, subresource, any_name)

    def ask(holdings: Holdings) -> _Answer:
        question, remarks = understood(words, holdings.vocabulary)
        rows, more = who.who_can(holdings, question)
        return _Answer(f"who can {question}", rows, remarks + more)

    _report(*_answer(context, cluster, at, ask), form, who.WHO_KEYS, _print_who)


def what_can(
    context: typer.Context,
    cluster: options.OneCluster,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="A user's name.")] = None,
    groups: Annotated[list[str] | None, typer.Option("--group", metavar="NAME", help="A group.")] = None,
    account: Annotated[
        str | None, typer.Option("--service-account", metavar="NS/NAME", help="A service account.")
    ] = None,
    iam: Annotated[str | None, typer.Option(metavar="ARN", help="On EKS: an IAM role, session or user.")] = None,
    namespace: _Namespace = None,
    at: options.At = None,
    form: options.ListFormat = "table",
) -> None:
    """List what someone could do at an instant.

    That is a user, a group, a service account or an IAM principal. Without -n it covers every namespace. Exits with 3
    if the list may be incomplete.

    Examples:
        cprec what-can prod --service-account shop/checkout --at '2h ago'
    """
    if sum(map(bool, (user or groups, account, iam))) != 1:
        raise CprecError("say whose access: --user (with any --group), --group, --service-account or --iam.")
    if account:
        parts = account.removeprefix("system:serviceaccount:").replace(":", "/").split("/")
        if len(parts) != 2 or not all(parts):
            raise CprecError(f"{account!r} is not a service account. Write NAMESPACE/NAME, such as shop/checkout.")
        user = ":".join(("system:serviceaccount", *parts))
    someone = what.Someone(user, groups or (), iam)

    def ask(holdings: Holdings) -> _Answer:
        title = f"what {someone} can do{f' in {namespace}' if namespace else ''}"
        return _Answer(title, *what.what_can(holdings, someone, namespace or EVERY_NAMESPACE))

    _report(*_answer(context, cluster, at, ask), form, what.WHAT_KEYS, _print_what)


def _answer(
    context: typer.Context, name: str, at: str | None, ask: Callable[[Holdings], _Answer]
) -> tuple[str, _Answer]:
    """With the words for its instant."""
    setup, now = options.setup_of(context), wall_clock()
    with database.readable(setup.database) as db:
        cluster = clusters.named(db, name)
        instant = instants.resolve(db, cluster, at, now)
        answer = ask(Holdings(*views_at(db, cluster.id, instant.snapshot.number)))
        answers.tell_end(context, db, [cluster])
        told = cautions.at_instant(db, cluster, instant, now, about=(), schedule=schedule_of(db, setup, cluster))
        told += cautions.unseen(db, cluster, instant, _DECIDING)
        answer.remarks.extend(Remark("warning", text) for text in told)
        between = instant.asked is not None and instant.asked > instant.snapshot.at
        if between and (following := snapshots.numbered(db, cluster.id, instant.snapshot.number + 1)):
            with suppress(CprecError):  # the words may mean nothing there
                later = ask(Holdings(*views_at(db, cluster.id, following.number)))
                if differing := _differing(answer.rows, later.rows):
                    when = f"@{following.number}, taken {times.readable(following.at)}"
                    text = f"the answer at {when}, differs for {differing}. That may have changed before this instant."
                    answer.remarks.append(Remark("warning", text))
    return instants.described(cluster, instant, now), answer


def _differing(*sides: list[_Row]) -> str:
    unread = {"snapshot": None, "stale": None, "note": None}
    one, other = ({repr(row | unread): f"{_who(row)} by {row['binding']}" for row in rows} for rows in sides)
    both = one | other
    return listed(sorted({both[key] for key in one.keys() ^ other.keys()}), _NAMED)


def _report(
    heading: str, answer: _Answer, form: str, keys: Sequence[str], print_table: Callable[[list[_Row]], None]
) -> None:
    title, rows, remarks = answer
    incomplete = any(remark.level == "incomplete" for remark in remarks)
    grants = len(set(map(_GRANT, rows)))
    tally = f"{title}: {counted(grants, 'grant')}{' known, but the record is incomplete' if incomplete else ''}"
    if form == "table":
        terminal.line((heading, "bold"))
        terminal.line((tally, "yellow" if incomplete else ""))
        print_table(rows)
        terminal.line()
    else:
        terminal.tell(heading)
        terminal.tell(tally)
        formats.print_rows(form, keys, rows)
    for level, text in sorted(dict.fromkeys(remarks), key=lambda remark: _LEVELS.index(remark.level)):
        terminal.tell(f"{level}: {text}")
    if incomplete:
        raise typer.Exit(options.EXIT_INCOMPLETE)


def _print_who(rows: list[_Row]) -> None:
    terminal.line()
    for _, grouped in groupby(rows, _WHO):
        group = list(grouped)
        terminal.line((_who(group[0]), "bold"))
        for row in group:
            only = f", only for {', '.join(row['resource_names'])}" if row["resource_names"] else ""
            terminal.line(_grant(row) + only, _asides(row), indent=4, label="  -")


def _print_what(rows: list[_Row]) -> None:
    for _, grouped in groupby(rows, _GRANT):
        group = list(grouped)
        first, targets = group[0], dict[str, list[str]]()
        terminal.line()
        terminal.line((_grant(first), "bold"), "" if first["mapped_by"] else f", as {_who(first)}", _asides(first))
        for row in group:
            named = f" named {row['resource_name']}" if row["resource_name"] else ""
            target = f"URL {row['url']}" if row["url"] else spelled(row["api_group"], row["resource"]) + named
            targets.setdefault(" ".join(row["verbs"]), []).append(target)
        for verbs, several in targets.items():
            terminal.line((f"{verbs}: ", "cyan"), ", ".join(several), indent=4, label="  -")


def _who(row: _Row) -> str:
    return f"{row['kind']} {'/'.join(filter(None, (row['namespace'], row['name'])))}"


def _grant(row: _Row) -> str:
    source = " -> ".join(filter(None, (row["binding"], row["role"]))) or "built in"
    where = f"in {row['scope']}" if row["scope"] else "cluster-wide"
    return f"{source}, {where}" + (f", as {row['via']} by {row['mapped_by']}" if row["via"] else "")


def _asides(row: _Row) -> Span:
    told = "; ".join(filter(None, (row["note"], f"stale since @{row['snapshot']}" if row["stale"] else None)))
    return f" ({told})" if told else "", "yellow" if row["stale"] else "dim"
