"""The real `cprec daemon` as a child process, with its log and its endpoints."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

CPREC = Path(sys.executable).with_name("cprec")
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def eventually(probe, seconds=60):
    """What `probe` gives once that is true."""
    give_up = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < give_up, "it did not happen in time"
        time.sleep(0.05)
    return result


class Daemon:
    def __init__(self, folder, clusters, environment=None, **settings):
        self.config, self.clusters, self.log = folder / "daemon.yaml", clusters, []
        self.settings = {"database": "history.db", "interval": "1s", **settings}
        self.settings["daemon"] = {"listen": "127.0.0.1:0", "log_format": "json"} | settings.get("daemon", {})
        self._environment = os.environ | (environment or {})

    def __enter__(self):
        self.write()
        command = [CPREC, "daemon", "--config", self.config]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=self._environment)
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()
        eventually(lambda: self.events("started") or not self._reader.is_alive())
        self.url = next((event["url"] for event in self.events("started")), None)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        self.process.stderr.close()

    def _read_log(self):
        for line in self.process.stderr:
            self.log.append(json.loads(line) if line.startswith("{") else {"event": "text", "message": line})

    def write(self):
        self.config.write_text(yaml.safe_dump(self.settings | {"clusters": self.clusters}, sort_keys=False))

    def reload(self):
        self.write()
        self.process.send_signal(signal.SIGHUP)

    def stop(self):
        self.process.terminate()
        status = self.process.wait(30)
        self._reader.join()
        return status

    def events(self, event, **fields):
        return [row for row in self.log if row["event"] == event and fields.items() <= row.items()]

    def get(self, path):
        try:
            with _DIRECT.open(self.url + path, timeout=30) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def metric(self, name, **labels):
        samples = (
            each for family in text_string_to_metric_families(self.get("/metrics")[1]) for each in family.samples
        )
        return next(
            (each.value for each in samples if each.name == name and labels.items() <= each.labels.items()), None
        )

    def snapshots(self, cluster="prod"):
        """How many it has stored since it started."""
        counts = (self.metric("cprec_snapshots_total", cluster=cluster, result=r) for r in ("complete", "incomplete"))
        return sum(count or 0 for count in counts)

    def cycles(self, count=2, cluster="prod"):
        """Waits for that many more. With two, one has begun since the call."""
        wanted = self.snapshots(cluster) + count
        eventually(lambda: self.snapshots(cluster) >= wanted)
