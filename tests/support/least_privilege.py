"""Granting the lab's recorder what ships in systemd/ and no more, by the steps of docs/permissions.md.

    entry = least_privilege.grant(folder, ["cp1", "w1"])     # a cluster's entry for cprec.yaml

All that the entry names is in `folder`, so it can be copied to another machine: say where with `seen_at`.
"""

import base64
import shutil
import subprocess
from pathlib import Path

from collectors.hosts.script import INSTALLED, PATCH_LIST, installable
from tests.support.lab import eventually, lab, state

SHIPPED = Path(__file__).parents[2] / "systemd"
USER = "cprec"
PATCHES = "/etc/kubernetes/patches"
_TOKEN = """
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {name: cprec, namespace: cprec, annotations: {kubernetes.io/service-account.name: cprec}}
"""


def grant(folder, nodes, *, name="prod", seen_at=None, shipped=SHIPPED, probe=None):
    """`shipped` and `probe` can be the folder and the script's text that `cprec init` wrote."""
    seen_at = Path(seen_at or folder)
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "id_ed25519"], check=True)
    for node in nodes:
        grant_on_host(node, (folder / "id_ed25519.pub").read_text(), shipped=shipped, probe=probe)
    shutil.copy(state() / "known_hosts", folder)
    config = (state() / "ssh_config").read_text().replace("User auditor", f"User {USER}")
    (folder / "ssh_config").write_text(config.replace(str(state()), str(seen_at)))
    grant_in_cluster(folder / "kubeconfig", shipped=shipped)
    return {
        "name": name,
        "kubeconfig": str(seen_at / "kubeconfig"),
        "kubelet_config": "ssh",
        "ssh": {"config": str(seen_at / "ssh_config"), "sudo": True},
    }


def grant_on_host(node, public_key, *, shipped=SHIPPED, probe=None):
    """Makes a login that has only the shipped sudoers rule."""
    lab("on", node, "sh", "-c", f"id {USER} || useradd -m -s /bin/sh -p '*' {USER}")
    install(node, f"/home/{USER}/.ssh/authorized_keys", f"restrict {public_key}", "644")
    install(node, INSTALLED, probe or installable(), "755")
    install(node, PATCH_LIST, f"{PATCHES}\n", "644")
    install(node, "/etc/sudoers.d/cprec", (shipped / "cprec.sudoers").read_text(), "440")
    lab("on", node, "visudo", "-c", "-s", "-f", "/etc/sudoers.d/cprec")


def grant_in_cluster(kubeconfig, *, shipped=SHIPPED):
    """Applies the shipped role, and writes a kubeconfig with its account's lasting token."""
    kubectl("apply", "-f", shipped / "clusterrole.yaml")
    kubectl("apply", "-f", "-", stdin=_TOKEN)
    token = eventually(lambda: kubectl("-n", "cprec", "get", "secret", "cprec", "-o", "jsonpath={.data.token}"))
    kubeconfig.touch(0o600)
    kubeconfig.write_text(kubectl("config", "view", "--minify", "--flatten"))
    for edit in (
        ["unset", "users"],
        ["set-credentials", "cprec", f"--token={base64.b64decode(token).decode()}"],
        ["set-context", "--current", "--user=cprec"],
    ):
        kubectl("--kubeconfig", kubeconfig, "config", *edit)


def install(node, path, text, mode):
    lab("on", node, "install", "-D", "-m", mode, "/dev/stdin", path, stdin=text)


def kubectl(*arguments, stdin=None):
    return lab("run", "kubectl", *arguments, stdin=stdin)
