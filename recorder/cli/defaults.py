"""`defaults`: showing the catalogue, and adding a version to it."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

import typer

from recorder.cli import formats, options, terminal
from recorder.compare.baseline import Baseline
from schemas import versions
from schemas.errors import CprecError, suggestion
from schemas.records import COMPONENTS

_VERSION_KEYS = ("component", "version", "evidence", "source")
_SETTING_KEYS = ("component", "version", "setting", "type", "default", "kubeadm", "assumed")


def list_versions(context: typer.Context, form: options.ListFormat = "table") -> None:
    """Show the defaults catalogue, or learn a version's defaults from its binaries.

    By itself, it lists the versions that the catalogue has.

    Example: cprec defaults
    """
    if context.invoked_subcommand:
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


def show(
    context: typer.Context,
    component: Annotated[str, typer.Argument(metavar="COMPONENT", help=", ".join(COMPONENTS))],
    pattern: Annotated[str, typer.Argument(metavar="SETTING", help="A setting, or a glob.")] = "*",
    version: Annotated[str | None, typer.Option("--version", metavar="VERSION", help="By default, the newest.")] = None,
    form: options.ListFormat = "table",
) -> None:
    """Show a component's defaults, beside what kubeadm sets.

    Example: cprec defaults show kube-apiserver 'audit-*' --version 1.33
    """
    if component not in COMPONENTS:
        hint = suggestion(component, COMPONENTS) or f" There are {', '.join(COMPONENTS)}."
        raise CprecError(f"there is no component called {component!r}.{hint}")
    if version is not None and versions.minor(version) is None:
        raise CprecError(f"--version: {version!r} is not a version. Give one such as 1.33.")
    catalogue = options.setup_of(context).catalogue()
    defaults = catalogue.get(component, version)
    assumed = defaults.assumed and version is not None
    baseline = Baseline(defaults, catalogue.stock("kubeadm", component, None if component == "etcd" else version))
    known = baseline.component_defaults
    rows = [
        (
            component,
            defaults.version,
            name,
            defaults.type_of(name),
            known[name],
            baseline.stock.get(name),
            assumed,
        )
        for name in sorted(known)
        if fnmatchcase(name, pattern)
    ]
    if not rows:
        raise CprecError(f"{component} {defaults.version} has no setting {pattern!r}.{suggestion(pattern, known)}")
    if assumed:
        terminal.warn(f"the catalogue lacks {component} {version}, so the defaults of {defaults.version} are assumed.")
    if form != "table":
        formats.print_rows(form, _SETTING_KEYS, [dict(zip(_SETTING_KEYS, row, strict=True)) for row in rows])
        return
    terminal.line((f"{component} {defaults.version}", "bold"), f", from {defaults.source}")
    cells = [
        [name, kind or "", terminal.value_text(default), "" if stock is None else terminal.value_text(stock)]
        for _, _, name, kind, default, stock, _ in rows
    ]
    terminal.table(("setting", "type", "default", "kubeadm"), cells)


def learn(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Holds the binaries of one version.")],
    output: Annotated[Path | None, typer.Option(metavar="DIR", help="By default, where cprec looks for them.")] = None,
) -> None:
    """Learn a version's defaults from its real binaries, and kubeadm's stock values if it is among them.

    Example: cprec defaults learn ~/kubernetes/server/bin
    """
    from collectors.learn import generate

    destination = output or options.setup_of(context).learned
    with terminal.progress("learning") as progress:
        learned = generate.learn(folder, progress)
    generate.write(learned, destination)
    for item in learned:
        terminal.line(f"{item.component} {item.version}: {len(item.flags)} flags, {len(item.gates)} feature gates")
    terminal.line(f"Written to {destination}")
