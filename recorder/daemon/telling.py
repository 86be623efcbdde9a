"""What the log says of a snapshot. One that changed nothing says nothing, short of --debug."""

from logging import DEBUG, INFO, WARNING

from recorder.daemon.logs import log
from recorder.recording import Recorded
from schemas.findings import weight
from schemas.wording import counted

_FINDINGS_TOLD = 20


def tell(result: Recorded, seconds: float, is_first: bool) -> None:
    """`is_first`: since the daemon started, or since the cluster's snapshots failed."""
    cluster, number = result.cluster, result.views.state.snapshot
    opened = {episode.id for episode in result.open if episode.first_seen == result.at}
    news = [item for item in result.transitions if item.state != "open" or item.finding.id(result.seed) in opened]
    changed = "first snapshot" if result.changes is None else counted(result.changes, "change")
    summary = f"{changed}, {counted(len(result.open), 'open finding')}{'' if result.complete else ', incomplete'}"
    log(
        INFO if is_first or news or result.changes else DEBUG,
        "snapshot",
        f"{cluster} @{number}: {summary} ({seconds:.1f}s)",
        cluster=cluster,
        snapshot=number,
        changes=result.changes,
        open_findings=len(result.open),
        complete=result.complete,
        seconds=round(seconds, 3),
    )
    news.sort(key=lambda item: -weight(item.finding.severity))
    for item in news[:_FINDINGS_TOLD]:
        finding, is_open = item.finding, item.state == "open"
        what = " ".join(filter(None, (finding.severity, finding.kind, finding.subject, finding.setting)))
        log(
            WARNING if is_open and finding.severity != "info" else INFO,
            "finding",
            f"{cluster}: {what}: {finding.message if is_open else item.state}",
            cluster=cluster,
            id=finding.id(result.seed),
            state=item.state,
            **{key: getattr(finding, key) for key in ("kind", "severity", "subject", "setting")},
        )
    if more := len(news[_FINDINGS_TOLD:]):
        log(
            INFO, "findings", f"{cluster}: {more} more, which `cprec findings --all` lists.", cluster=cluster, more=more
        )
