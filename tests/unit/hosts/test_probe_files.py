"""How the real probe.sh follows paths, units, manifests and patches."""

import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from collectors.hosts.collect import probe_command
from collectors.hosts.script import INSTALLED
from schemas.errors import CprecError
from schemas.records import CONFIG, FILE, FLAGS, OBJECT, PATCH, PROCESS
from tests.support.probe import certificate, document, unread

API = "kube-apiserver/node1"
AUDIT = FILE + "audit-policy-file"


def test_an_absolute_link_is_followed_inside_the_container(host):
    host.write("root/real/audit.yaml", "rules: [inside]\n")
    (host.folder / "root/etc").symlink_to("/real")
    host.container("kube-apiserver", "--audit-policy-file=../../etc/audit.yaml", root=host.folder / "root")
    assert document(host.read(), API, AUDIT).settings == {"audit-policy-file.rules": ["inside"]}


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "is a folder"),
        (lambda path: path.symlink_to("/dev/zero"), "not a regular file"),
        (lambda path: path.symlink_to(path), "cannot be read"),
        (lambda path: path.write_text("#" * 2**21), "larger than"),
        (lambda path: path.write_text("a: 1\nb: 'open\n"), "audit:2: not valid YAML"),
        (lambda path: None, "does not exist"),
    ],
)
def test_an_odd_file_is_unread_and_the_rest_is_recorded(host, make, said):
    make(host.folder / "audit")
    host.container("kube-apiserver", f"--audit-policy-file={host.folder}/audit")
    reading = host.read()
    assert said in reading.detail and unread(reading, API, AUDIT) and document(reading, API, FLAGS)


def test_a_path_is_never_taken_for_a_command(host):
    path = host.write("it's $(echo a) `b`;*.yaml", "rules: []\n")
    host.container("kube-apiserver", f"--audit-policy-file={path}")
    assert document(host.read(), API, AUDIT).settings == {"audit-policy-file.rules": []}


def test_the_kubelets_files_are_found_from_its_own_folder_and_merged_in_order(host):
    host.write("k/conf/main.yaml", "maxPods: 1\nauthentication: {x509: {clientCAFile: ca.pem}}\n")
    host.write("k/conf/ca.pem", certificate("ca"))
    for name, pods in {"10-a.conf": 10, "9-b.conf": 9, "z.yaml": 2}.items():
        host.write(f"k/d/{name}", f"maxPods: {pods}\n")
    host.write("k/d/sub/a.conf", "podPidsLimit: 5\n")
    host.service("kubelet", "--config", "conf/main.yaml", "--config-dir=d", cwd=host.folder / "k")
    reading = host.read()
    settings = document(reading, "kubelet/node1", CONFIG).settings
    assert (settings["maxPods"], settings["podPidsLimit"]) == (9, 5)
    assert document(reading, "kubelet/node1", FILE + "authentication.x509.clientCAFile").facts["path"] == "ca.pem"


def test_on_disk_files_are_found_through_the_manifests_volumes(host):
    host.write("one/file", "plugins: [{name: PodSecurity, path: /etc/more/pss.yaml}]\n")
    host.write("two/pss.yaml", "kind: PodSecurityConfiguration\ndefaults: {enforce: baseline}\n")
    container = {
        "name": "api",
        "command": ["kube-apiserver"],
        "args": ["--admission-control-config-file=/etc/adm.yaml", "--audit-policy-file=/nowhere"],
        "volumeMounts": [
            {"name": "b", "mountPath": "/etc/more/"},
            {"name": "a", "mountPath": "/etc/adm.yaml"},
        ],
    }
    places = {"a": "one/file", "b": "two"}
    volumes = [{"name": name, "hostPath": {"path": f"{host.folder}/{at}"}} for name, at in places.items()]
    host.write("manifests/api.bak", json.dumps({"spec": {"containers": [container], "volumes": volumes}}))
    host.write("manifests/.kube-apiserver.yaml.swp", "{")
    host.kubelet()
    reading = host.read()
    assert document(reading, API, FILE + "admission-control-config-file", "on-disk").settings == {
        "admission-control-config-file.PodSecurity.defaults.enforce": "baseline"
    }
    assert unread(reading, API, AUDIT, "on-disk") and ".swp" not in reading.detail


@pytest.mark.parametrize("content", ["", "spec:\n  containers: [\n"])
def test_a_half_written_manifest_is_not_a_removed_component(host, content):
    host.write("manifests/kube-apiserver.yaml", content)
    host.kubelet()
    reading = host.read()
    assert reading.outcome == "partial" and unread(reading, API, FLAGS) and unread(reading, API, FLAGS, "on-disk")


def test_a_unit_is_expanded_as_systemd_does(host):
    variables = host.write(
        "etcd.env",
        "# ETCD_NAME=no\nUNUSED=private\nETCD_SNAPSHOT_COUNT = 5 \n"
        "MORE=\"--wal-dir '/a b' \\\n --max-wals=3\"\nETCD_CORS='x\ny'\n",
    )
    host.unit(
        "etcd.service",
        "Environment=ETCD_MAX_SNAPSHOTS=9\nEnvironment=\n"
        'Environment=ETCD_NAME=%H "DIR=/c d" ETCD_SNAPSHOT_COUNT=1\n'
        f"EnvironmentFile=-/no/such/file\nEnvironmentFile={variables.parent}/*.env\n"
        "ExecStart=/opt/etcd --debug\n"
        "[Unit]\nEnvironment=ETCD_NAME=elsewhere\n[Service]\nExecStart=\n"
        "ExecStart=-/opt/etcd $MORE $UNSET \\\n# aside\n  --data-dir=${DIR}/$$x",
    )
    assert document(host.read(), "etcd/node1", FLAGS, "on-disk").settings == {
        "name": "Node1",
        "snapshot-count": 5,
        "cors": ["x\ny"],
        "wal-dir": "/a b",
        "max-wals": 3,
        "data-dir": "/c d/$x",
    }
    assert b"private" not in host.output


def test_a_drop_in_without_a_section_sets_nothing(host):
    heading = "\n\n# /etc/systemd/system/etcd.service.d/{}.conf\n"
    drop_ins = f"{heading.format(1)}[Service]\nEnvironment=A=--name=a{heading.format(2)}Environment=A=--name=b"
    host.unit("etcd.service", f"ExecStart=/opt/etcd $A{drop_ins}")
    assert document(host.read(), "etcd/node1", FLAGS, "on-disk").settings == {"name": "a"}


def test_a_unit_that_starts_a_script_gives_no_opinion(host):
    script = host.write("kube-scheduler", "#!/bin/sh\n")
    host.unit("kube-scheduler.service", f"ExecStart={script} --v=1", host.process("kube-scheduler"))
    reading = host.read()
    assert (reading.outcome, document(reading, "kube-scheduler/node1", FLAGS, "on-disk")) == ("ok", None)


def test_a_unit_that_only_has_a_components_name_in_its_own_is_not_a_stopped_component(host):
    host.unit("etcd-backup.service", "ExecStart=/opt/backup")
    assert host.read().outcome == "ok"


def test_only_patches_are_read_from_a_patch_folder(host):
    host.kubelet()
    host.write("patches/kubeletconfiguration+merge.yaml", "maxPods: 5\n")
    host.write("patches/admin.yaml", "private: 1\n")
    reading = host.read(host.folder / "patches", "/no/such/folder")
    assert document(reading, "kubelet/node1", PATCH + "kubeletconfiguration+merge.yaml", "regenerated")
    assert document(reading, "Host/h", OBJECT, "regenerated").facts == {"patches": [f"{host.folder}/patches"]}
    assert reading.outcome == "ok" and "/no/such/folder does not exist" in reading.detail
    assert b"private" not in host.output


@pytest.mark.parametrize("loosen", ["link", "folder"])
def test_a_patch_that_others_could_have_placed_is_not_read(host, loosen):
    patch = host.write("patches/etcd.yaml", "private: 1\n")
    if loosen == "link":
        patch.symlink_to(patch.rename(host.folder / "elsewhere"))
    else:
        patch.parent.chmod(0o777)
    reading = host.read(patch.parent)
    assert reading.outcome == "partial" and unread(reading, "Host/h", OBJECT, "regenerated")
    assert b"private" not in host.output


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.parametrize("path", ["/v3/cluster/member/list", "/members"])
def test_etcd_is_asked_for_its_version_and_members(host, path):
    members = [{"name": "b"}, {"name": "a"}]
    answers = {
        "/version": {"etcdserver": "3.5.21"},
        path: members if path == "/members" else {"members": members},
    }

    class Etcd(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200 if self.path in answers else 404)
            self.end_headers()
            self.wfile.write(json.dumps(answers.get(self.path)).encode())

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Etcd) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            pid = host.service("etcd", environment=[f"ETCD_LISTEN_{to}_URLS={url}" for to in ("CLIENT", "PEER")])
            host.write(f"proc/{pid}/ns/net", "")
            (host.folder / "proc/self").symlink_to(str(pid))
            reading = host.read()
        finally:
            server.shutdown()
    assert document(reading, "etcd/node1", PROCESS).facts["version"] == "3.5.21"
    assert [member["name"] for member in document(reading, "etcd/node1", OBJECT).settings["members"]] == [
        "a",
        "b",
    ]


@pytest.mark.parametrize("shell", [name for name in ("sh", "bash", "zsh", "tcsh", "fish") if shutil.which(name)])
@pytest.mark.parametrize(("sudo", "refused"), [('shift; exec "$@"', False), ("exit 1", True)])
def test_the_command_runs_the_script_once_with_its_folders_intact(host, shell, sudo, refused):
    host.write("bin/sudo", f"#!/bin/sh\n{sudo}\n").chmod(0o755)
    host.write("bin/id", "#!/bin/sh\necho 1000\n").chmod(0o755)
    folders = ["/a b", "/it's!x", "/$(c)\\", "-d*"]
    done = subprocess.run(
        [shutil.which(shell), "-c", probe_command(True, folders)[0].replace(INSTALLED, f"{host.folder}/none")],
        input=b'printf "<%s>" "$@"\n',
        capture_output=True,
        env={"PATH": f"{host.folder}/bin:{os.defpath}", "HOME": str(host.folder)},
    )
    assert done.stdout.decode() == "\ncprec-sudo 1\n" * refused + "".join(f"<{name}>" for name in folders)
    assert done.returncode == 0


def test_a_folder_with_a_line_break_is_refused():
    with pytest.raises(CprecError, match="control character"):
        probe_command(True, ["/a\nb"])
