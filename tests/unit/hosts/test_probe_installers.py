"""RKE2, kOps, MicroK8s, Kubespray and plain units, through the real probe."""

import json

import pytest

from collectors.staticpods import component_in
from schemas.records import CONFIG, FILE, FLAGS, OBJECT, PROCESS
from tests.support.probe import document, unread

API, KUBELET = "kube-apiserver/node1", "kubelet/node1"
SECRET = "hunter2-of-the-cluster"


def origins(reading):
    processes = (seen for seen in reading.observations if seen.part == PROCESS)
    return {seen.subject: (seen.document.facts.get("installer"), seen.document.facts["runs_as"]) for seen in processes}


def pod(host, command, arguments=(), image="kube-apiserver:v1.33.4", **more):
    mounts = [{"name": "all", "mountPath": str(host.folder)}]
    container = {"name": "c", "image": image, "command": command, "args": list(arguments), "volumeMounts": mounts}
    volumes = [{"name": "all", "hostPath": {"path": str(host.folder)}}]
    return json.dumps({"spec": {"containers": [container | more], "volumes": volumes}})


@pytest.fixture
def rke2(host):
    pid = host.process("/usr/local/bin/rke2 server", environment=[f"RKE2_TOKEN={SECRET}"])
    host.unit("rke2-server.service", f"ExecStart=/usr/local/bin/rke2 server --token={SECRET}", pid)
    drop_in = host.write("rke2/agent/etc/kubelet.conf.d/00.conf", f"staticPodPath: {host.folder}/pod-manifests\n")
    host.process("kubelet", f"--config-dir={drop_in.parent}", "--read-only-port=0", parent=pid)
    return pid


def test_rke2s_kubelet_is_its_child_and_says_where_the_manifests_are(host, rke2):
    host.container("kube-apiserver", "--profiling=false")
    image = "rancher/hardened-kubernetes:v1.33.4-rke2r1-build20250814"
    host.write("pod-manifests/kube-apiserver.yaml", pod(host, ["kube-apiserver"], ["--profiling=false"], image))
    reading = host.read()
    assert (reading.outcome, reading.detail) == ("ok", "")
    assert origins(reading) == {API: ("rke2", "static-pod"), KUBELET: ("rke2", "unit")}
    assert document(reading, API, PROCESS).facts["version"] == "1.33.4"
    assert document(reading, API, FLAGS, "on-disk").settings == {"profiling": False}
    assert document(reading, KUBELET, CONFIG).settings["readOnlyPort"] == 0
    assert document(reading, KUBELET, CONFIG, "on-disk") is None  # RKE2 writes it anew at each start
    assert SECRET.encode() not in host.output


@pytest.mark.parametrize(("ago", "running"), [(30, True), (3600, False)])
def test_etcds_config_is_running_if_rke2_rewrote_it_at_its_start_and_not_if_edited_later(host, rke2, ago, running):
    config = host.write("rke2/server/db/etcd/config", "listen-client-urls: unix://none\nsnapshot-count: 7\n")
    host.container("etcd", f"--config-file={config}")
    host.write("pod-manifests/etcd.yaml", pod(host, ["etcd"], [f"--config-file={config}"], "etcd:v3.5.21-k3s1"))
    host.boot(-ago)
    reading = host.read()
    assert document(reading, "etcd/node1", FLAGS, "on-disk").settings["snapshot-count"] == 7
    assert (document(reading, "etcd/node1", FLAGS) is not None) == running


def test_a_child_of_a_users_rke2_is_not_the_kubelet(host):
    host.process("kubelet", parent=host.process("rke2", "server", uid=4242), uid=4242)
    reading = host.read()
    assert (reading.outcome, origins(reading)) == ("ok", {})


def etcd_manager(host, name, port, quarantine, listening=None):
    flags = f"--client-urls=https://__name__:{port} --quarantine-client-urls=https://__name__:{quarantine}"
    script = (
        f"mkfifo /tmp/pipe; (tee -a /var/log/etcd.log < /tmp/pipe & ) ; exec /etcd-manager {flags} > /tmp/pipe 2>&1"
    )
    variables = [{"name": "STORE", "value": SECRET}]
    host.write(f"manifests/{name}.manifest", pod(host, ["/bin/sh", "-c", script], image="etcd-manager", env=variables))
    manager = host.container("/etcd-manager", *flags.split())
    environment = [f"ETCD_LISTEN_CLIENT_URLS=https://etcd.invalid:{listening or port}", f"ETCD_NAME={name}"]
    host.process("/opt/etcd-v3.5.21/etcd", parent=manager, environment=[*environment, f"STORE={SECRET}"])


@pytest.fixture
def kops(host):
    host.kubelet()
    host.unit("kops-configuration.service", "")


FLAGS_OF_KOPS = ["--etcd-servers-overrides=/events#https://127.0.0.1:4002", "--profiling=false"]
WRAPPERS = {
    "go-runner": ["/go-runner", "--log-file=/var/log/a.log", "--also-stdout", "/bin/kube-apiserver", *FLAGS_OF_KOPS],
    "shell": ["sh", "-c", f"mkfifo /p; (tee -a /a < /p & ) ; exec kube-apiserver {' '.join(FLAGS_OF_KOPS)} > /p 2>&1"],
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_kops_api_server_is_found_behind_its_wrapper(host, kops, wrapper):
    program, *arguments = WRAPPERS[wrapper]
    host.write("manifests/kube-apiserver.manifest", pod(host, [program], arguments))
    host.process("/bin/kube-apiserver", *FLAGS_OF_KOPS, parent=host.container(program, *arguments))
    reading = host.read()
    assert (reading.outcome, origins(reading)) == ("ok", {API: ("kops", "static-pod"), KUBELET: ("kops", "unit")})
    assert document(reading, API, FLAGS, "on-disk").settings == document(reading, API, FLAGS).settings
    assert document(reading, API, PROCESS).facts["version"] == "1.33.4"


def test_each_etcd_of_etcd_manager_is_read_from_its_environment(host, kops):
    etcd_manager(host, "main", 4001, 3994)
    etcd_manager(host, "events", 4002, 3995)
    reading = host.read()
    names = [document(reading, subject, FLAGS).settings["name"] for subject in ("etcd/node1", "etcd/node1/4002")]
    assert names == ["main", "events"]
    assert document(reading, "etcd/node1", FLAGS, "on-disk") is None
    assert "etcd-manifest.mode" in document(reading, "Permissions/node1", OBJECT).settings
    assert SECRET.encode() not in host.output


def test_an_etcd_in_quarantine_is_unknown_and_the_other_keeps_its_name(host, kops):
    etcd_manager(host, "main", 4001, 3994, listening=3994)
    etcd_manager(host, "events", 4002, 3995)
    reading = host.read()
    assert set(origins(reading)) == {"etcd/node1/4002", KUBELET} and unread(reading, "etcd/node1", FLAGS)


def kubelite(host, *more):
    data = host.folder / "microk8s/8612"
    host.write(data / "audit.yaml", "rules: []\n")
    data.with_name("current").symlink_to("8612")
    contents = {
        "apiserver": "# --profiling=true\n--audit-policy-file=${SNAP_DATA}/audit.yaml\n --v 2\n"
        f"--etcd-servers='https://u:{SECRET}@db'\n--cert-dir=$SNAP_COMMON/certs",
        "kubelet": '--eviction-hard="memory.available<100Mi"\n--read-only-port=0\n',
        "scheduler": "--profiling=false\n",
        "controller-manager": "",
    }
    files = [f"--{name}-args-file={host.write(data / 'args' / name, text)}" for name, text in contents.items()]
    environment = f"SNAP_DATA={data}", "SNAP_COMMON=/common", "SNAP_VERSION=v1.32.3", f"OTHER={SECRET}"
    pid = host.process("/snap/microk8s/8612/kubelite", *files, *more, environment=environment)
    host.unit("snap.microk8s.daemon-kubelite.service", "ExecStart=/usr/bin/snap run microk8s.daemon-kubelite", pid)
    host.unit("snap.microk8s.daemon-kubelet.service", "ExecStart=/usr/bin/snap run microk8s.daemon-kubelet")
    return data


def test_microk8s_is_read_from_its_argument_files_with_no_revision_in_a_path(host):
    kubelite(host)
    reading = host.read()
    assert (reading.outcome, reading.detail) == ("ok", "")
    assert list(origins(reading).values()) == [("microk8s", "embedded")] * 4
    settings = document(reading, API, FLAGS).settings
    assert settings == document(reading, API, FLAGS, "on-disk").settings
    assert (settings["v"], settings["cert-dir"], "profiling" in settings) == (2, "/common/certs", False)
    assert document(reading, API, FILE + "audit-policy-file").settings == {"audit-policy-file.rules": []}
    assert document(reading, KUBELET, CONFIG).settings['evictionHard."memory.available"'] == "100Mi"
    assert document(reading, KUBELET, PROCESS).facts["version"] == "1.32.3"
    assert "microk8s/8612" not in repr(reading) and SECRET.encode() not in host.output


def test_a_microk8s_worker_has_only_a_kubelet(host):
    kubelite(host, "--start-control-plane=false")
    assert set(origins(host.read())) == {KUBELET}


def test_an_argument_file_edited_since_the_start_is_on_disk_only_and_a_lost_one_is_a_gap(host):
    data = kubelite(host)
    host.previous = host.read()
    host.boot(-3600)
    host.write(data / "args/scheduler", "--profiling=true\n")
    (data / "args/kubelet").unlink()
    reading = host.read()
    assert document(reading, "kube-scheduler/node1", FLAGS, "on-disk").settings == {"profiling": True}
    assert unread(reading, "kube-scheduler/node1", FLAGS).held and not document(reading, "kube-scheduler/node1", FLAGS)
    assert unread(reading, KUBELET, CONFIG) and "args/kubelet does not exist" in reading.detail


def test_plain_units_have_no_installer_and_a_workers_kubelet_does_not_tell(host):
    host.kubelet()
    assert origins(host.read()) == {KUBELET: (None, "unit")}
    host.service("kube-apiserver")
    assert origins(host.read()) == {API: ("none", "unit"), KUBELET: ("none", "unit")}


def test_kubespray_is_told_by_its_kubelets_environment_file(host):
    text = 'KUBELET_HOSTNAME="--hostname-override=node1"\nKUBELET_ARGS="--config=/etc/kubernetes/kubelet-config.yaml"\n'
    unit = f"EnvironmentFile={host.write('kubelet.env', text)}\nExecStart=/opt/kubelet $KUBELET_HOSTNAME"
    host.unit("kubelet.service", unit, host.process("/opt/kubelet"))
    host.container("kube-apiserver")
    assert {installer for installer, _ in origins(host.read()).values()} == {"kubespray"}


@pytest.mark.parametrize(
    ("script", "settings", "complete"),
    [
        ("GOGC=50 exec kube-apiserver --x='a;b|c' --y >>/log 2>&1 # --z", {"x": "a;b|c", "y": "true"}, True),
        ("# kube-apiserver --x=0\nkube-apiserver \\\n --x=$(cat /a | head) --y=1 | tee /log", {"y": "1"}, True),
        ("exec kube-apiserver --x=1 $MORE", {"x": "1"}, False),
    ],
)
def test_a_shell_wrapper_is_read_as_the_shell_would(parsing, script, settings, complete):
    found = component_in({"spec": {"containers": [{"command": ["sh", "-c", script]}]}}).document(parsing)
    assert (found.settings, found.complete) == (settings, complete)
