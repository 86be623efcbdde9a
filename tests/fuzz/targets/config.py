"""The config file."""

import tempfile
from pathlib import Path

import msgspec

from recorder.configfile import read_config
from schemas.config import Config, recordable
from schemas.errors import FileError
from schemas.secrets import Fingerprinter
from tests.fuzz.target import target

_WHOLE = """\
database: h.db
interval: 5m
retention: 400d
owners: {"Role/*": net}
severities:
  - {kind: reset, subject: "kubelet/*", severity: low}
daemon: {concurrency: 2, jitter: 3s, listen: "127.0.0.1:1", log_format: json}
checkpoints: {every: 1h, file: c.ndjson, webhook: {env: URL}}
alerts:
  heartbeat: {file: beat}
  routes:
    - name: a
      webhook: https://h.example/x
      headers: {A: {env: B}}
      digest: "0 8 * * 1-5"
      kinds: [reset]
defaults:
  declared: ["c/{name}/"]
  eks: {region: eu-west-1}
clusters:
  - name: prod
    context: prod
    labels: {env: 1}
    cron: "*/5 * * * *"
    ssh: {hosts: [cp1], sudo: true}
    audit: {files: [a.log]}
    kinds: [Pod]
    governs: [Role]
    eks: {name: p, endpoint: "http://127.0.0.1:1"}
"""
_CODE = """\
clusters:
  - name: code
    gke: {project: p, location: l, name: n}
    timeout: 10s
    declared:
      - a.yaml
      - helm: chart
        set: {a.b: 1}
        kube_version: "1.30"
      - command: terraform state pull
      - {path: infra, variables: {a: [1]}}
      - {s3: "s3://b/k", region: eu-west-1}
      - git: https://g.example/r
        branch: main
        paths: [a, {kustomize: b}]
"""


@target(seeds=[_WHOLE, _CODE], words=["off", "~", "&a", "*a", "<<", "? ", "{name}", "2026-01-01", ".inf", "!!set"])
def file(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cprec.yaml")
        path.write_bytes(data)
        try:
            config = read_config(path)
        except FileError as error:
            assert error.line is None or 0 < error.line <= len(data.decode(errors="replace").splitlines()) + 1
            return
    assert len(msgspec.json.decode(msgspec.json.encode(config), type=Config).clusters) == len(config.clusters)
    for cluster in config.clusters:
        assert cluster.seconds > 0 and (cluster.reads_api or cluster.ssh or cluster.place)
        recordable(cluster.declared, Fingerprinter(b"k" * 32))
