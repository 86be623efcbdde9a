"""`defaults`: showing the catalogue, and adding a version to it."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

import typer

from recorder.cli import formats, options, terminal
from recorder.compare.baseline import Baseline
from recorder.present.text import value_text
from schemas import versions
from schemas.catalogue import stock
from schemas.errors import CprecError, suggestion
from schemas.records import COMPONENTS, Json

_VERSION_KEYS = ("component", "version", "evidence", "source")
_INSTALLER_KEYS = ("installer", "component", "first", "last", "complete", "source")


def defaults(
    context: typer.Context,
    installers: Annotated[bool, typer.Option("--installers", help="List the installers' stock values.")] = False,
    form: options.ListFormat = "table",
) -> None:
    """Show the defaults catalogue, or add a version to it.

    By itself, it lists the versions that the catalogue has.

    Examples:
        cprec defaults
        cprec defaults --installers
    """
    if context.invoked_subcommand:
        return
    if installers:
        _list_installers(form)
        return
    catalogue = options.setup_of(context).catalogue()
    known = [catalogue.get(component, f"{major}.{minor}") for component, (major, minor) in catalogue.known()]
    if form != "table":
        formats.print_rows(form, _VERSION_KEYS, [{key: getattr(item, key) for key in _VERSION_KEYS} for item in known])
        return
    rows = [
        [component]
        + [
            " ".join(item.version for item in known if (item.component, item.evidence) == (component, evidence))
            for evidence in ("binary", "reference")
        ]
        for component in COMPONENTS
    ]
    terminal.table(("component", "from real binaries", "from references"), rows)
    terminal.line()
    _list_installers(form)


def _list_installers(form: options.ListFormat) -> None:
    shipped = {name: stock.shipped(name) for name in stock.WITH_OWN_FILE}
    if form != "table":
        found = (
            (name, component, item.first, item.last, item.complete, item.source)
            for name, components in shipped.items()
            for component, item in components.items()
        )
        formats.print_rows(form, _INSTALLER_KEYS, [dict(zip(_INSTALLER_KEYS, row, strict=True)) for row in found])
        return
    rows = []
    for name, components in shipped.items():
        full, part = (
            " ".join(key.removeprefix("kube-") for key, item in components.items() if item.complete == wanted)
            for wanted in (True, False)
        )
        kubelet = components["kubelet"]
        rows.append([name, " to ".join(dict.fromkeys((kubelet.first, kubelet.last))), full, part])
    terminal.table(("installer", "Kubernetes", "stock values known in full", "in part"), rows)


def show(
    context: typer.Context,
    component: Annotated[
        str,
        typer.Argument(metavar="COMPONENT", help=f"One of {', '.join(COMPONENTS)}.", autocompletion=lambda: COMPONENTS),
    ],
    pattern: Annotated[str, typer.Argument(metavar="SETTING", help="A setting, or a glob.")] = "*",
    version: Annotated[str | None, typer.Option("--version", metavar="VERSION", help="By default, the newest.")] = None,
    installer: Annotated[
        str,
        typer.Option(metavar="NAME", help=f"One of {', '.join(stock.TITLES)}.", autocompletion=lambda: stock.TITLES),
    ] = "kubeadm",
    form: options.ListFormat = "table",
) -> None:
    """Show a component's defaults, beside what an installer sets.

    Examples:
        cprec defaults show kube-apiserver 'audit-*' --version 1.33
        cprec defaults show kubelet 'eviction*' --installer k3s
    """
    if component not in COMPONENTS:
        hint = suggestion(component, COMPONENTS) or f" There are {', '.join(COMPONENTS)}."
        raise CprecError(f"there is no component called {component!r}.{hint}")
    if version is not None and versions.minor(version) is None:
        raise CprecError(f"--version: {version!r} is not a version. Give one such as 1.33.")
    if installer not in stock.TITLES:
        hint = suggestion(installer, stock.TITLES) or f" There are {', '.join(stock.TITLES)}."
        raise CprecError(f"--installer: there is no installer called {installer!r}.{hint}")
    catalogue = options.setup_of(context).catalogue()
    defaults = catalogue.get(component, version)
    assumed = defaults.assumed and version is not None
    kubernetes = None if component == "etcd" else version
    baseline = Baseline(defaults, catalogue.stock(installer, component, kubernetes))
    known = baseline.component_defaults | dict.fromkeys(baseline.stock.keys() - baseline.component_defaults.keys())
    rows = [
        {
            "component": component,
            "version": defaults.version,
            "setting": name,
            "type": defaults.type_of(name),
            "default": known[name],
            "assumed": assumed,
            "installer": installer,
            "stock": baseline.stock.get(name),
            "certainty": _certainty(baseline, name),
        }
        for name in sorted(known)
        if fnmatchcase(name, pattern)
    ]
    if not rows:
        raise CprecError(f"{component} {defaults.version} has no setting {pattern!r}.{suggestion(pattern, known)}")
    if assumed:
        terminal.warn(f"the catalogue lacks {component} {version}, so the defaults of {defaults.version} are assumed.")
    if form != "table":
        formats.print_rows(form, tuple(rows[0]), rows)
        return
    terminal.line((f"{component} {defaults.version}", "bold"), f", from {defaults.source}")
    if installer != "kubeadm":
        source = catalogue.installer(installer, component, kubernetes).source
        doubt = " (assumed for this version)" if baseline.installer.assumed else ""
        terminal.line((stock.TITLES[installer], "bold"), f", from {source}{doubt}" if source else ": nothing is known")
    terminal.table(("setting", "type", "default", installer), [_cells(row) for row in rows])


def _certainty(baseline: Baseline, setting: str) -> str:
    if baseline.installer.varies(setting):
        return "varies"
    return "unknown" if not baseline.is_certain(setting) else "assumed" if baseline.installer.assumed else "known"


def _cells(row: dict[str, Json]) -> list[str]:
    own = "" if row["stock"] is None else value_text(row["stock"])
    doubt = f"({row['certainty']})" if row["certainty"] in ("varies", "unknown") else ""
    return [row["setting"], row["type"] or "", value_text(row["default"]), doubt or own]


def learn(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Holds the binaries of one version.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="By default, where cprec looks for them.")
    ] = None,
) -> None:
    """Learn a version's defaults from its real binaries.

    It runs them, so use only ones that you trust. With kubeadm among them, it learns its stock values too.

    Examples:
        cprec defaults learn ~/kubernetes/server/bin
    """
    from collectors.learn import generate

    destination = output or options.setup_of(context).learned
    with terminal.progress("learning") as progress:
        learned = generate.learn(folder, progress)
    generate.write(learned, destination)
    for item in learned:
        terminal.line(f"{item.component} {item.version}: {len(item.flags)} flags, {len(item.gates)} feature gates")
    terminal.line(f"Written to {destination}")
