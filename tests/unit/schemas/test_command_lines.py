import pytest

from collectors.context import Parsing
from collectors.flags import flags_document
from collectors.kubelet import kubelet_documents
from collectors.staticpods import component_in, subjects
from schemas.catalogue.lookup import Catalogue
from schemas.secrets import Fingerprinter

PARSING = Parsing(Catalogue.installed(), Fingerprinter(b"key"))


def api_server(line):
    return flags_document(line.split(), PARSING.catalogue.get("kube-apiserver", "1.33"), PARSING.secrets, {})


def etcd(line, environment):
    return flags_document(line.split(), PARSING.catalogue.get("etcd", "3.4"), PARSING.secrets, environment)


def kubelet(line, files):
    return kubelet_documents(line.split(), files, PARSING.catalogue.get("kubelet", "1.33"), PARSING.secrets)


def found_in(**container):
    return component_in({"spec": {"containers": [{"image": "x/other:v1.33.4"} | container]}})


@pytest.mark.parametrize(
    ("line", "settings"),
    [
        ("--bind-address 127.0.0.1", {"bind-address": "127.0.0.1"}),
        ("--audit-log-path -", {"audit-log-path": "-"}),
        ("--profiling --audit-log-maxage 5", {"profiling": True, "audit-log-maxage": 5}),
        ("--profiling false", {"profiling": True}),
        ("--anonymous_auth=False", {"anonymous-auth": False}),
        ("", {}),
        ("--v=1 -v2", {"v": 2}),
        ("--service-account-issuer=b --service-account-issuer=a", {"service-account-issuer": ["b", "a"]}),
        ("--authorization-mode=Webhook,RBAC", {"authorization-mode": ["Webhook", "RBAC"]}),
        (
            "--enable-admission-plugins=B --enable-admission-plugins=A",
            {"enable-admission-plugins": ["B", "A"]},
        ),
        (
            "--feature-gates=A=true,B=true --feature-gates=kube:A=F",
            {"feature-gates.A": False, "feature-gates.B": True},
        ),
        ("--oidc-required-claim=urn:a=b=c", {"oidc-required-claim.urn:a": "b=c"}),
        ("--new-flag -1 --other -- --v=1", {"new-flag": "-1", "other": "true"}),
    ],
)
def test_flags_are_read_as_the_component_reads_them(line, settings):
    assert api_server(line).settings == settings


def test_etcd_takes_its_environment_and_is_incomplete_without_it():
    document = etcd("-name=a", {"ETCD_SNAPSHOT_COUNT": "5", "ETCD_VERSION": "3", "ETCD_DATA_DIR": ""})
    assert (document.settings, document.origins) == (
        {"name": "a", "snapshot-count": 5},
        {"snapshot-count": "env"},
    )
    assert document.complete and not etcd("--name=a", None).complete


def test_an_etcd_config_file_voids_flags_and_environment():
    document = etcd("--name=a --config-file=/e", {"ETCD_SNAPSHOT_COUNT": "5"})
    assert (document.settings, document.complete) == ({"config-file": "/e"}, False)


@pytest.mark.parametrize(
    "container",
    [
        {"command": ["kube-scheduler"], "args": ["--v=2"]},
        {"command": ["/go-runner"], "args": ["--log-file=/kube-scheduler", "/bin/kube-scheduler", "--v=2"]},
        {"command": ["sh", "-c", "mkfifo /p; exec /bin/kube-scheduler \\\n --v=2 1>>/log 2>&1"]},
        {"command": ["sh", "-c", "# a comment \\\nkube-scheduler --v=\\\n2"]},
        {"image": "x/kube-scheduler:v1.33.4", "args": ["--v=2"]},
        {
            "command": ["kube-scheduler", "--v=$(V)"],
            "env": [{"name": "A", "value": "2"}, {"name": "V", "value": "$(A)"}],
        },
        {"image": "x/kube-scheduler:v1.33.4", "args": ["kube-scheduler", "--v=2"]},
        {"command": ["kube-scheduler", "--v=$(V)"], "env": [{"name": "V", "value": "2"}]},
    ],
)
def test_a_pod_gives_its_flags_however_it_starts_the_component(container):
    found = found_in(**container)
    assert (found.component, found.version) == ("kube-scheduler", "1.33.4")
    assert found.document(PARSING).settings == {"v": 2}


def test_a_mere_mention_is_not_the_component():
    assert found_in(command=["backup", "etcd"]) is None
    assert component_in({"spec": {"containers": "etcd"}}) is None


def test_a_flag_filled_in_at_run_time_is_unknown():
    found = found_in(command=["kube-scheduler", "--bind-address=$(IP)"], env=[{"name": "IP", "valueFrom": {}}])
    assert (found.document(PARSING).settings, found.document(PARSING).unknown) == ({}, ("bind-address",))


@pytest.mark.parametrize(
    ("words", "settings", "unknown", "complete"),
    [
        ("--feature-gates=$GATES --v=2", {"v": 2}, ("feature-gates",), True),
        ("--new-token=$TOKEN", {}, ("new-token",), True),
        ("--bind-address $IP", {}, ("bind-address",), True),
        ("--bind-address=${IP:-a b;} --v=2", {"v": 2}, ("bind-address",), True),
        ("--secure-port=$((1 + 2)) --v=2", {"v": 2}, ("secure-port",), True),
        ("--secure-port=$(a $(b $(c))) --v=2", {}, ("secure-port",), False),
        ("--profiling $MORE", {"profiling": True}, (), False),
        ("--$FLAG=1", {}, (), False),
        (r"""--master='$a'"\$b" """, {"master": "$a$b"}, (), True),
    ],
)
def test_what_a_shell_fills_in_is_unknown_and_never_absent(words, settings, unknown, complete):
    document = found_in(command=["sh", "-c", f"exec kube-scheduler {words}"]).document(PARSING)
    assert (document.settings, document.unknown, document.complete) == (settings, unknown, complete)


def test_variables_that_double_each_other_end_as_unknown():
    env = [{"name": "A", "value": "a"}, *[{"name": "A", "value": "$(A)$(A)"}] * 18]
    assert found_in(command=["kube-scheduler", "--master=$(A)"], env=env).document(PARSING).unknown == ("master",)


def test_a_second_etcd_is_named_by_its_port():
    members = [("etcd", etcd(f"--listen-client-urls=https://[fd00::1]:{port}", {})) for port in (4002, 4001)]
    assert subjects("cp1", members) == ["etcd/cp1/4002", "etcd/cp1"]


def test_the_kubelet_has_legacy_defaults_unless_it_has_a_config_file():
    assert kubelet("--config=/c", [("/c", {})])[1].facts == {}
    assert kubelet("--config-dir=/d", [("/d/a.conf", {})])[1].facts == {"defaults": "legacy"}


def test_drop_ins_replace_lists_and_flags_win():
    files = [
        ("/c", {"clusterDNS": ["a", "b"], "maxPods": 1, "featureGates": {"A": True, "B": True}}),
        ("/d/9.conf", {"clusterDNS": ["c"], "maxPods": 2, "evictionHard": {"nodefs.available": "5%"}}),
    ]
    line = "--config /c --max-pods=3 --feature-gates=A=false --eviction-hard=memory.available<1024Mi"
    flags, config = kubelet(line, files)
    assert flags.settings == {"config": "/c"}
    assert config.settings == {
        "clusterDNS": ["c"],
        "maxPods": 3,
        "featureGates.A": False,
        "featureGates.B": True,
        'evictionHard."memory.available"': "1Gi",
    }
    assert (config.locations, config.origins["maxPods"]) == ({"clusterDNS": "/d/9.conf"}, "flag")


def test_kubelet_files_that_were_not_read_leave_only_the_flags():
    config = kubelet("--config=/c --register-with-taints=a=b:NoSchedule", None)[1]
    assert config.settings == {"registerWithTaints": [{"key": "a", "value": "b", "effect": "NoSchedule"}]}
    assert not config.complete


def test_a_null_in_a_drop_in_unsets_and_an_empty_mapping_changes_nothing():
    main = {"maxPods": 1, "featureGates": {"A": True}, "kubeReserved": {"cpu": "1"}, "evictionSoft": {}}
    drop_in = {"maxPods": None, "featureGates": None, "kubeReserved": {}, "evictionSoft": {"a": "1"}}
    config = kubelet("--config=/c", [("/c", main), ("/d/a.conf", drop_in)])[1]
    assert config.settings == {"kubeReserved.cpu": "1", "evictionSoft.a": "1"}


def test_a_header_keeps_each_value_and_none_of_it_in_its_name():
    config = kubelet("--manifest-url-header=Key:aHVudGVy==,Key:b", [])[1]
    assert config.settings == {
        "staticPodURLHeader.Key": [PARSING.secrets.of_text(each) for each in ("aHVudGVy==", "b")]
    }
