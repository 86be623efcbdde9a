"""`demo`: the main job, on a recording."""

import shlex
import shutil
import sys
from collections import Counter

import typer

from recorder.cli import formats, options, reports, terminal
from recorder.present.findings import finding_row, ordered
from recorder.present.text import safe
from recorder.setup import data_folder

_NOTICE = (
    "This is a replay. The reads were recorded from a real kubeadm cluster, and go through the same parsers, "
    "comparison and store as live ones. No cluster is contacted."
)
_SIMULATED = (
    "This cluster is simulated: its replies are made up, and its Terraform calls the eks module. A script switches "
    "its logs off, an add-on is updated without its values, and a role is made an admin."
)
_STORY = {
    "stock": "A stock 1.33.4 cluster, with its kubeadm.yaml declared.",
    "hardened": "Someone hardens ten settings by editing files on cp1.",
    "unchanged": "A little later, all is as it was.",
    "upgrading": "`kubeadm upgrade apply` to 1.34.3 is under way.",
    "upgraded": "kubeadm reports success, and warns of nothing.",
    "restarted": "The kubelet restarts on the new version.",
}
_NEXT = ("findings", "show demo kube-apiserver/cp1 --at hardened", "diff demo --from hardened", "verify", "serve")


def demo(context: typer.Context, form: options.Format = "table") -> None:
    """Replay a recorded real upgrade, with no cluster.

    It goes through the real pipeline, and leaves a database to explore: demo.db in the data folder, or the one at --db.

    Examples:
        cprec demo --db demo.db
    """
    from recorder.demo.replay import CLUSTER, SIMULATED, replay
    from recorder.forensics.triage import as_recorded

    path = options.globals_of(context).db or data_folder() / "demo.db"
    if form == "json":
        terminal.tell(_NOTICE)
        latest = {result.cluster: result for _, result in replay(path)}
        real, made_up = (
            [finding_row(episode) for episode in as_recorded(path, ordered(latest[cluster.name].open))]
            for cluster in (CLUSTER, SIMULATED)
        )
        formats.print_json({"replay": True, "database": str(path), "findings": real, "simulated": made_up})
        return
    terminal.line(_NOTICE)
    terminal.line()
    latest = {}
    for tag, result in replay(path):
        latest[result.cluster] = result
        if result.cluster == CLUSTER.name:
            kinds = Counter(episode.finding.kind for episode in result.open if episode.finding.severity != "info")
            found = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()) or "nothing above info"
            terminal.line(_STORY[tag], indent=14, label=f"@{result.views.state.snapshot} {tag}")
            terminal.line((f"Findings: {found}", "bold"), indent=14)
    for name, result in latest.items():
        if name == SIMULATED.name:
            terminal.line()
            terminal.line((name, "bold"), f": {_SIMULATED}")
        reports.print_findings(episode for episode in result.open if episode.finding.severity != "info")
    terminal.line()
    terminal.line("Explore the record:")
    print(safe(f"  db={shlex.quote(str(path))}"))
    program = "cprec" if shutil.which("cprec") else shlex.quote(sys.argv[0])  # as after `make demo`
    for command in _NEXT:
        print(safe(f'  {program} --db "$db" {command}'))
