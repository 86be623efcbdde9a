"""100 managed clusters at 100 ms a call, through the real SDKs, against the stand-ins and their rate limits.

Run as `python -m benchmarks.clouds`. It fails when a target is missed.
"""

import json
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import tests.conftest  # noqa: F401 (dummy credentials, and no metadata service)
from benchmarks.process import CPREC, compile_as_pip_does, measure
from tests.support.clouds.aks import Aks
from tests.support.clouds.eks import Eks
from tests.support.clouds.gke import Gke

CLUSTERS, TO_AN_ACCOUNT, LATENCY = 100, 15, 0.1
SECONDS, MEBIBYTES = 30, 250
STAND_INS = {"eks": Eks, "gke": Gke, "aks": Aks}
ACCOUNTS = {"eks": "4444555566{:02}", "gke": "project-{}", "aks": "00000000-0000-0000-0000-0000000000{:02}"}


def estate(folder, providers):
    """Whether a first snapshot of it met the targets. It makes the most calls, and writes everything."""
    with ExitStack() as stack:
        servers = {name: stack.enter_context(STAND_INS[name](LATENCY)) for name in providers}
        entries = []
        for number in range(CLUSTERS):
            provider, name = providers[number % len(providers)], f"cluster-{number}"
            account = ACCOUNTS[provider].format(number // len(providers) // TO_AN_ACCOUNT)
            servers[provider].add(name, account=account)
            entries.append({"name": name, **servers[provider].block(name, folder)})
        config = folder / "cprec.yaml"
        config.write_text(json.dumps({"database": "history.db", "clusters": entries}))
        seconds, memory = measure(CPREC, "snapshot", "--config", config)  # any status but 0 is a gap in the coverage
        calls = sum(len(server.requests) for server in servers.values())
        throttled = sum(server.throttled for server in servers.values())
    print(f"{', '.join(providers):14} {seconds:5.1f} s  {memory:4.0f} MiB  {calls:5} calls  {throttled} throttled")
    return seconds < SECONDS and memory < MEBIBYTES and not throttled


def main():
    compile_as_pip_does()
    met = []
    for providers in (*([name] for name in STAND_INS), list(STAND_INS)):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["XDG_CACHE_HOME"] = folder
            met.append(estate(Path(folder), providers))
    if not all(met):
        sys.exit(f"Missed: under {SECONDS} s and {MEBIBYTES} MiB, with no call throttled.")


if __name__ == "__main__":
    main()
