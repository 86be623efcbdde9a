"""Playing the recording through the real parsers, comparison and store."""

import gzip
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec

from collectors.replay import Take
from recorder.demo import simulated
from recorder.recording import Recorded, Recorder
from recorder.setup import Setup
from recorder.store import clusters, database, states
from schemas.config import Cluster, Config, Eks, Ssh
from schemas.errors import CprecError

RECORDING = Path(__file__).with_name("recording.json.gz")
DECLARED = Path(__file__).with_name("kubeadm.yaml")
CLUSTER = Cluster(
    name="demo",
    labels={"replay": "true"},
    context="demo",
    ssh=Ssh(hosts=("cp1", "w1"), sudo=True),
    declared=(DECLARED.name,),
)
SIMULATED = Cluster(
    name="simulated-eks",
    labels=CLUSTER.labels | {"simulated": "true"},
    eks=Eks(name=simulated.NAME, region=simulated.REGION),
    declared=("eks.tf",),
)


def replay(destination: Path) -> Iterator[tuple[str, Recorded]]:
    """Each snapshot's tag and result, one cluster after the other. The database arrives after the last."""
    _refuse_real_history(destination)
    takes = msgspec.json.decode(gzip.decompress(RECORDING.read_bytes()), type=list[Take])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(DECLARED, folder)  # away from any Git checkout that this package lies in
        setup = Setup(Config(catalogue="none"), folder / "cprec.yaml", folder / "demo.db")
        (folder / "eks.tf").write_text(simulated.CODE)
        for cluster, its_takes in ((CLUSTER, takes), (SIMULATED, simulated.takes(takes))):
            for take in its_takes:
                recorder = Recorder(setup, outside=take, clock=partial(int, take.at))
                yield take.tag, recorder.record(cluster, take.tag, lambda step: None)
        destination.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        for suffix in ("", "-wal", "-shm", ".id"):
            Path(f"{destination}{suffix}").unlink(missing_ok=True)
        shutil.copy(setup.database, destination)


def _refuse_real_history(path: Path) -> None:
    if not path.exists():
        return
    with database.readable(path) as db:
        configs = [states.config(db, row.id) for row in clusters.every(db)]
    if any(config.get("labels") not in (CLUSTER.labels, SIMULATED.labels) for config in configs):
        raise CprecError(f"{path}: it holds real history, which the demo will not replace. Give --db a new file.")
