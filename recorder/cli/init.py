"""`init`: a first config, and the files to install."""

import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from recorder import setup
from recorder.cli import options, terminal
from recorder.store import clusters, database
from schemas.errors import CprecError
from schemas.wording import counted, some

_INSTALLING = """\
To install the service, in that folder:
    sudo install -D -m 644 cprec.sysusers /etc/sysusers.d/cprec.conf
    sudo systemd-sysusers
    sudo install -d -o cprec -g cprec -m 700 /var/lib/cprec /var/lib/cprec/.ssh
    sudo install -m 644 cprec.service /etc/systemd/system/
    sudo install -D -g cprec -m 640 prod.kubeconfig /etc/cprec/prod.kubeconfig
    sudo cprec init --kubeconfig /etc/cprec/prod.kubeconfig --output /etc/cprec/cprec.yaml
    sudo cprec doctor
    sudo systemctl enable --now cprec
prod.kubeconfig is yours to make: clusterrole.yaml grants all that it needs. For hosts, see cprec.sudoers."""


def init(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(metavar="CONTEXT", help="By default, all of them.")] = None,
    kubeconfig: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="By default as kubectl finds it.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="By default cprec.yaml in the user's config folder."),
    ] = None,
    files: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write out the unit, the grants, the probe and the alert rules.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite what is there.")] = False,
) -> None:
    """Write a first config, or the files that the service needs.

    The config is commented, and has a cluster for each of the kubeconfig's contexts. /etc/cprec/cprec.yaml gets the
    service's paths. With --files alone, no config is made and no kubeconfig is needed.

    Examples:
        cprec init --output cprec.yaml
        cprec init --files cprec-files
    """
    from recorder.install import shipped, writing
    from recorder.install.contexts import drafted

    usual = platformdirs.user_config_path("cprec") / "cprec.yaml"
    output = output or options.globals_of(context).config
    wanted = {files / name: file for name, file in shipped.files().items()} if files else {}
    if files and not (names or kubeconfig or output):
        writing.write(wanted, force)
    else:
        output = (output or usual).absolute()
        for_service = output == setup.SYSTEM_CONFIG
        draft = drafted(kubeconfig or [], names or [], [] if for_service else _recorded())
        config = shipped.File(writing.config_text(draft.entries, for_service), 0o640 if for_service else 0o600)
        writing.write(wanted | {output: config}, force)
        for remark in draft.remarks:
            terminal.warn(remark)
        if for_service:
            _hand_to_service(output, shipped.ACCOUNT)
        listed = [entry["name"] for entry in draft.entries]
        command = "sudo cprec" if for_service else "cprec"
        command += "" if for_service or output == usual else f" --config {shlex.quote(str(output))}"
        start = "sudo systemctl enable --now cprec" if for_service else f"{command} snapshot"
        terminal.tell(f"Wrote {output}, with {counted(len(listed), 'cluster')}: {some(listed)}.")
        terminal.tell(f"Next: name your code under `declared` in it, then run `{command} doctor` and `{start}`.")
    if files:
        terminal.tell(f"Wrote {counted(len(wanted), 'file')} to {files}.")
        for line in _INSTALLING.splitlines():
            terminal.tell(line)
        if top := shipped.hidden_from_service(shipped.program()) or shipped.hidden_from_service(Path(sys.base_prefix)):
            terminal.warn(f"this cprec or its Python is in {top}, which the unit hides. Install it in /opt/cprec.")


def _recorded() -> list[str]:
    """The clusters that were recorded with no config, under the names of their contexts."""
    with suppress(CprecError, OSError), database.readable(setup.data_folder() / "history.db") as db:
        return [row.name for row in clusters.every(db)]
    return []


def _hand_to_service(config: Path, group: str) -> None:
    try:
        shutil.chown(config, group=group)
    except (LookupError, PermissionError):
        terminal.warn(f"the service cannot read it yet. Once its account exists, run `sudo chgrp {group} {config}`.")
