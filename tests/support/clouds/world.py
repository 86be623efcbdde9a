"""A managed cluster on loopback, its code, and a `cprec` in this process that records it."""

import json

import yaml

from tests.support.cli import Commands
from tests.support.world import cprec


class Managed(Commands):
    def __init__(self, folder, **block):
        """`block` is the cluster's `eks`, `gke` or `aks` entry."""
        self.folder, self.config, self.database = folder, folder / "cprec.yaml", folder / "history.db"
        self.cluster = {"name": self.name, "timeout": "10s", **block}
        self.settings = {"database": self.database.name}

    def run(self, *arguments):
        self.config.write_text(yaml.safe_dump(self.settings | {"clusters": [self.cluster]}))
        return cprec("--config", self.config, *arguments)

    def declare(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        entry = name.partition("/")[0]
        if entry not in self.cluster.setdefault("declared", []):
            self.cluster["declared"].append(entry)

    def state(self, *resources):
        """Declares a state that holds these (address, attributes), such as ("aws_eks_cluster.main", {…})."""
        listed = [
            {
                "mode": "managed",
                "type": address.split(".")[0],
                "name": address.split(".")[1],
                "instances": [{"attributes": attributes}],
            }
            for address, attributes in resources
        ]
        state = {"version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "a", "resources": listed}
        self.declare("terraform.tfstate", json.dumps(state, indent=2))
