"""How the evidence was made, for a reader who has only the report."""

from recorder.evidence.report.commits import GRACE_HOURS

METHOD = {
    "Recording": (
        "cprec reads each cluster from outside and never writes to one. A snapshot is one pass over its sources: the "
        "Kubernetes API, the hosts, the cloud provider and the code, as far as they are configured. Snapshots are "
        "samples, so a change that was undone between two goes unseen."
    ),
    "Coverage": (
        "A read that failed never counts as a pass, a deletion or a fix. Time before the first snapshot, after the "
        "last, in pruned history or in a gap is unrecorded. There is a gap when a snapshot is overdue by a whole turn "
        "of its schedule or, without a schedule, after two hours. The last snapshot stands until the next is due."
    ),
    "Controls": (
        "Each control is decided from effective values, so a setting that is absent counts as its default. The time "
        "between two snapshots gets the worse of their results, so a breach may have been shorter than it is shown. A "
        "waived breach is still a breach. Unobserved, hidden, not applicable and manual are results of their own, and "
        "none is a pass. The controls are those in use at the export, which report.json defines."
    ),
    "Changes": (
        "A change is a difference between two successful reads, and happened between their times. One that may lie on "
        "either side of the period's start or end is in both periods, under the same id. An actor is certain or likely "
        "only where a log shows the write; tool-only names a program and not a person."
    ),
    "Matching code": (
        "A change matches when the code came to ask for the new value, either beforehand or within "
        f"{GRACE_HOURS} hours afterwards, as far as the period goes. The commit is the last one that had touched the "
        "file by then. Going back to what the code already said is no match, nor is a Terraform state that took the "
        "change in. A match does not show that the commit was reviewed or approved."
    ),
    "Findings": (
        "Detected is the time of the snapshot that opened a finding, and notified is when a receiver first accepted "
        "an alert about it, which does not show that a person read it. Each has the worst severity that it ever had. "
        "Findings and waivers are as they stood at the end of the period."
    ),
    "Repeatability": (
        "All times are UTC, by the recorder's clock. The same period, history and controls give the same report. Of "
        "what came later it uses only the first snapshot after the end, logs that arrived late and name an actor, the "
        "cluster's present name, and any prune or redaction."
    ),
    "Integrity": (
        "The bundle holds the hash-chained entries behind this report, and a signed manifest of all its files. Check "
        "it with `cprec verify FILE --key PUBLIC_KEY`, using a key that reached you by another way. That shows who "
        "signed it and that it has not changed since. It cannot show that the clusters told the recorder the truth."
    ),
}
