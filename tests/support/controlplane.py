"""A real etcd and API server on loopback, with no nodes: enough for everything about objects, in seconds.

with control_plane(binaries, folder) as plane:
    plane.kubectl("apply", "-f", "-", stdin=text)
    plane.kubeconfig
"""

import json
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec


class ControlPlane:
    def __init__(self, binaries, folder, stack, users=None, flags=()):
        self.binaries, self.folder, self._stack = binaries, folder, stack
        self._users, self._flags = {"admin": "system:masters"} | (users or {}), flags
        self.kubeconfig = folder / "kubeconfig"
        self._client, self._peer, self._port = _free_ports(3)
        self._server = None

    def kubectl(self, *arguments, stdin=None, check=True):
        command = [self.binaries / "kubectl", "--kubeconfig", self.kubeconfig, "--cache-dir", self.folder / "cache"]
        done = subprocess.run([*command, *arguments], input=stdin, capture_output=True, text=True, timeout=900)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout

    def start_etcd(self):
        client, peer = f"http://127.0.0.1:{self._client}", f"http://127.0.0.1:{self._peer}"
        urls = [f"--listen-client-urls={client}", f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}"]
        urls += [f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}"]
        self._run("etcd", f"--data-dir={self.folder}/etcd", *urls)

    def start_api_server(self, binaries=None):
        """Also restarts it, which restores the built-in roles; with other binaries, that is an upgrade."""
        if self._server:
            _end(self._server)
        else:
            self._write_credentials()
        self.binaries = binaries or self.binaries
        self._server = self._run(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self._client}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self._port}",
            f"--cert-dir={self.folder}",
            f"--token-auth-file={self.folder}/tokens.csv",
            "--authorization-mode=Node,RBAC",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self.folder}/sa.key",
            f"--service-account-signing-key-file={self.folder}/sa.key",
            *self._flags,
        )
        give_up = time.monotonic() + 120
        while self.kubectl("get", "--raw", "/readyz", check=False) != "ok":
            assert self._server.poll() is None and time.monotonic() < give_up, f"see the logs in {self.folder}"
            time.sleep(0.5)

    def start_controllers(self):
        controllers = "--controllers=clusterrole-aggregation,namespace,garbagecollector,resourcequota"
        flags = [f"--kubeconfig={self.kubeconfig}", "--secure-port=0", "--leader-elect=false", controllers]
        self._run("kube-controller-manager", *flags)

    def _write_credentials(self):
        tokens, key = {user: secrets.token_hex(16) for user in self._users}, ec.generate_private_key(ec.SECP256R1())
        form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        (self.folder / "sa.key").write_bytes(key.private_bytes(*form))
        lines = (f"{tokens[user]},{user},{user},{group}\n" for user, group in self._users.items())
        (self.folder / "tokens.csv").write_text("".join(lines))
        server = {"server": f"https://127.0.0.1:{self._port}", "certificate-authority": f"{self.folder}/apiserver.crt"}
        config = {
            "current-context": "plane",
            "contexts": [
                {"name": name, "context": {"cluster": "plane", "user": user}}
                for name, user in (("plane", "admin"), *zip(tokens, tokens, strict=True))
            ],
            "clusters": [{"name": "plane", "cluster": server}],
            "users": [{"name": user, "user": {"token": token}} for user, token in tokens.items()],
        }
        self.kubeconfig.write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **config}))

    def _run(self, program, *arguments):
        with (self.folder / f"{program}.log").open("a") as log:
            process = subprocess.Popen([self.binaries / program, *arguments], stdout=log, stderr=log, env={})
        self._stack.callback(_end, process)
        return process


@contextmanager
def control_plane(binaries, folder, controllers=False, users=None, flags=()):
    """`users` are more names for `kubectl --context`, each with its group. `flags` are for the API server."""
    with ExitStack() as stack:
        plane = ControlPlane(binaries, folder, stack, users, flags)
        plane.start_etcd()
        plane.start_api_server()
        if controllers:
            plane.start_controllers()
        yield plane


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _end(process):
    process.kill()
    process.wait()
