"""What counts as a pass, and how results are laid over time."""

import random
from itertools import pairwise

import pytest

from recorder.controls.period import over_period
from recorder.controls.verdicts import weight
from recorder.gaps import GAP
from recorder.store import database, writer
from schemas import times
from schemas.controls.reading import shipped
from schemas.findings import Finding, Transition
from schemas.records import FLAGS, OBJECT, Document, Observation, Reading
from schemas.waivers import Exclusion, Waiver
from tests.support.controls import KINDS, START, STEP, Cluster, binding, named, role

API, PROFILING, ANONYMOUS, SECRETS = "kube-apiserver/cp1", "cis-1.2.15", "cis-4.2.1", "cis-5.1.2"
OPEN = {"authentication.anonymous.enabled": True}
HOUR = 3_600_000
MODES = ("0600", "0600", "0644")


@pytest.fixture
def cluster(tmp_path):
    with database.writable(tmp_path / "history.db") as db, database.transaction(db):
        found = Cluster(db, interval="5m")
        found.settings[API] = {"profiling": False, "authorization-mode": ["RBAC"]}
        yield found


def brief(stretches):
    return [(item.start - START, item.end - START, item.result) for item in stretches]


def test_an_absent_flag_counts_as_its_default(cluster):
    stretch = cluster.seen(named("cis-1.2.1"))["cis-1.2.1"]
    assert (stretch.result, stretch.subjects) == ("breached", (API,))
    assert stretch.detail == "anonymous-auth is true by default, and should be false"


def test_a_default_that_is_only_assumed_decides_nothing_but_a_flag_still_does(cluster):
    cluster.version = "1.99.0"
    found = cluster.seen(named("cis-1.2.21", "cis-1.2.12", PROFILING))
    assert [item.result for item in found.values()] == ["unobserved", "held", "unobserved"]


def test_a_stale_value_is_neither_a_pass_nor_a_breach(cluster):
    cluster.record()
    cluster.failing = {"api:pods"}
    assert {item.result for item in cluster.seen(named(PROFILING, "cis-1.2.1")).values()} == {"unobserved"}


def test_a_value_in_a_file_that_is_not_read_is_unobserved(cluster):
    cluster.settings[API] = {"authorization-config": "/etc/authz.yaml"}
    assert cluster.result("cis-1.2.8") == "unobserved"


def test_one_unread_node_spoils_a_pass_but_not_a_breach(cluster):
    assert cluster.result(ANONYMOUS) == "held"
    cluster.nodes["w2"] = []
    assert cluster.seen(named(ANONYMOUS))[ANONYMOUS].subjects == ("kubelet/w2",)
    assert cluster.result(ANONYMOUS) == "unobserved"
    cluster.settings["kubelet/w1"] = OPEN
    stretch = cluster.seen(named(ANONYMOUS))[ANONYMOUS]
    assert (stretch.result, stretch.subjects) == ("breached", ("kubelet/w1",))


def test_without_the_list_of_nodes_there_may_be_more(cluster):
    cluster.record()
    cluster.failing = {"api:nodes"}
    assert {item.result for item in cluster.seen(named(PROFILING, ANONYMOUS)).values()} == {"unobserved"}


def test_a_control_plane_node_whose_server_nobody_reads_is_named(cluster):
    cluster.nodes["cp2"] = ["control-plane"]
    stretch = cluster.seen(named(PROFILING))[PROFILING]
    assert (stretch.result, stretch.detail) == ("unobserved", "no source reads kube-apiserver/cp2")


def test_an_external_etcd_holds_only_when_each_member_is_read(cluster):
    del cluster.settings["etcd/cp1"]
    cluster.settings[API]["etcd-servers"] = ["https://e1:2379", "https://e2:2379"]
    results = [cluster.result("cis-2.3")]
    for host in ("e1", "e2"):
        cluster.settings[f"etcd/{host}"] = {}
        results.append(cluster.result("cis-2.3"))
    assert results == ["unobserved", "unobserved", "held"]


def test_with_ssh_alone_each_host_must_answer(cluster):
    flags = Observation(API, "running", FLAGS, Document(settings={"profiling": False}, origin="flag"))
    cluster._readings = list
    cluster.more = [Reading("ssh:cp1", "ok", observations=(flags,))]
    assert cluster.result(PROFILING) == "held"
    cluster.more.append(Reading("ssh:cp2", "failed"))
    assert cluster.result(PROFILING) == "unobserved"


def test_what_the_provider_keeps_to_itself_is_hidden(cluster):
    cluster.nodes, cluster.settings, cluster.git_version = {"w1": []}, {"kubelet/w1": {}}, "v1.33.4-eks-1"
    found = cluster.seen(named("cis-1.1.1", PROFILING, ANONYMOUS, "cis-eks-2.1.1", "cis-gke-5.2.2", "cis-gke-5.1.1"))
    results = [item.result for item in found.values()]
    assert results == ["hidden", "hidden", "held", "unobserved", "not-applicable", "not-applicable"]


def test_files_that_a_host_lacks_do_not_apply_and_a_node_without_ssh_is_unobserved(cluster):
    cluster.files["Permissions/cp1", OBJECT] = {"kubelet-config.mode": "0600", "pki-keys.mode": "0600"}
    found = cluster.seen(named("cis-1.1.9", "cis-1.1.21", "cis-4.1.9"))
    assert [item.result for item in found.values()] == ["not-applicable", "held", "unobserved"]


@pytest.mark.parametrize(
    ("subject", "holder", "rules", "result"),
    [
        ("ClusterRoleBinding/x", {}, role("list", "secrets"), "breached"),
        ("ClusterRoleBinding/x", {}, role("get", "secrets", resourceNames=["one"]), "held"),
        ("RoleBinding/shop/x", {}, role("get", "secrets"), "held"),
        ("RoleBinding/kube-system/x", {}, role("get", "secrets"), "breached"),
        ("RoleBinding/shop/x", {"kind": "Group", "name": "system:authenticated"}, role("get", "*"), "breached"),
    ],
)
def test_access_to_secrets_is_a_breach_where_it_reaches_beyond_a_team(cluster, subject, holder, rules, result):
    cluster.settings |= {"ClusterRole/r": rules, subject: binding("ClusterRole/r", **holder)}
    assert cluster.result(SECRETS) == result


def test_a_stock_binding_is_no_breach_until_it_or_its_role_is_widened(cluster):
    admins = binding("ClusterRole/cluster-admin", "system:masters", "Group")
    everyone = binding("ClusterRole/system:basic-user", "system:authenticated", "Group")
    cluster.settings |= {"ClusterRole/cluster-admin": role("*", "*", "*"), "ClusterRoleBinding/cluster-admin": admins}
    cluster.settings["ClusterRoleBinding/system:basic-user"] = everyone
    assert cluster.result(SECRETS) == "held"
    cluster.settings["ClusterRole/system:basic-user"] = role("get", "secrets")
    cluster.settings["ClusterRoleBinding/cluster-admin"] = binding("ClusterRole/cluster-admin")
    subjects = cluster.seen(named(SECRETS))[SECRETS].subjects
    assert subjects == ("ClusterRoleBinding/cluster-admin", "ClusterRoleBinding/system:basic-user")


def test_a_namespace_is_not_blamed_for_policies_that_could_not_be_listed(cluster):
    cluster.settings["Namespace/shop"] = {}
    for cluster.failing in ({"api:networkpolicies"}, {"api:networkpolicies"}, set()):
        cluster.record()
    assert [item.result for item in cluster.stretches("cis-5.3.2")] == ["unobserved", "breached"]


def test_a_breach_counts_from_the_snapshot_before_it_to_the_one_after(cluster):
    for value in (False, False, True, False, False):
        cluster.settings[API]["profiling"] = value
        cluster.record()
    assert brief(cluster.stretches(PROFILING, START - 9, START + 9 * STEP)) == [
        (-9, 0, "unobserved"),
        (0, STEP + 1, "held"),
        (STEP + 1, 3 * STEP, "breached"),
        (3 * STEP, 5 * STEP, "held"),
        (5 * STEP, 9 * STEP, "unobserved"),
    ]
    assert brief(cluster.stretches(PROFILING, START + STEP + 5, START + STEP + 6))[0][2] == "breached"


@pytest.mark.parametrize(
    ("config", "wait", "is_gap"),
    [
        ({"interval": "5m"}, 2 * STEP, False),
        ({"interval": "5m"}, 3 * STEP, True),
        ({"interval": "1d"}, 24 * HOUR, False),
        ({}, HOUR, False),
        ({}, 3 * HOUR, True),
    ],
)
def test_a_silence_is_unobserved_by_the_schedule_that_was_recorded(cluster, config, wait, is_gap):
    cluster.config = config
    cluster.record()
    cluster.record(wait)
    gap = [(0, 1, "held"), (1, wait, "unobserved"), (wait, wait + 1, "held")]
    assert brief(cluster.stretches(PROFILING)) == (gap if is_gap else [(0, wait + 1, "held")])


def test_under_cron_a_gap_is_the_one_that_was_noted(cluster):
    cluster.config = {"cron": "@daily"}
    cluster.record()
    cluster.record(24 * HOUR)
    cluster.more = [Reading(GAP, "ok", "nothing was recorded")]
    cluster.record(72 * HOUR)
    results = [(end // HOUR, result) for _, end, result in brief(cluster.stretches(PROFILING, end=START + 200 * HOUR))]
    assert results == [(24, "held"), (96, "unobserved"), (120, "held"), (200, "unobserved")]


def test_a_clock_that_steps_back_hides_no_breach(cluster):
    for _ in range(4):
        cluster.record()
    cluster.settings[API]["profiling"] = True
    at = cluster.record(-2 * STEP)
    assert cluster.stretches(PROFILING, at, at + 1)[0].result == "breached"


def waiver(until, **scope):
    return Waiver(reason="Load test", owner="ann", until=times.iso(until), **({"value": None} | scope))


def test_a_breach_names_its_waiver_from_when_that_was_granted_until_it_expires(cluster):
    entry = waiver(START + 3 * STEP, setting=next(iter(OPEN)), value=True)
    cluster.settings["kubelet/w1"] = OPEN
    cluster.record()
    writer.set_waivers(cluster.db, cluster.id, START + 7, [entry])
    finding = Finding(kind="drift", subject="kubelet/w1", setting=entry.setting, severity="high", message="x")
    writer.add_transitions(cluster.db, cluster.row, START + 7, [Transition(finding, "waived", None, entry)])
    for _ in range(4):
        cluster.record()
    found = cluster.stretches(ANONYMOUS)
    assert brief(found) == [(0, 7, "breached"), (7, 3 * STEP + 1, "breached"), (3 * STEP + 1, 4 * STEP + 1, "breached")]
    assert [item.waiver for item in found] == [None, entry, None]


def test_an_entry_can_name_a_control_and_covers_only_its_subjects(cluster):
    entry = Exclusion(subject="kubelet/w*", setting="control:cis-4.2.*", reason="Lab nodes")
    writer.set_waivers(cluster.db, cluster.id, START, [entry, waiver(START + HOUR, setting="control:cis-1.*")])
    cluster.settings["kubelet/w1"] = OPEN
    assert cluster.seen(named(ANONYMOUS))[ANONYMOUS].waiver == entry
    cluster.settings["kubelet/cp1"] = OPEN
    stretch = cluster.seen(named(ANONYMOUS))[ANONYMOUS]
    assert (stretch.result, stretch.waiver, stretch.subjects) == ("breached", None, ("kubelet/cp1",))


def _disturb(cluster, chance):
    settings, node = cluster.settings, chance.choice(["w1", "w2", "cp2"])

    def toggle(holder, key, *choices):
        if key in holder and chance.random() < 0.5:
            del holder[key]
        else:
            holder[key] = chance.choice(choices)

    def move_node():
        toggle(cluster.nodes, node, ["control-plane"] if node == "cp2" else [])
        if node not in cluster.nodes:
            settings.pop(f"kubelet/{node}", None)

    sources = ["api:pods", "api:nodes", "api:configz", "ssh:w1", "api:version", *KINDS.values()]
    roles = [role("get", "secrets"), role("get", "pods"), role("*", "*", "*")]
    holders = [binding("ClusterRole/eks:r", name) for name in ("ann", "eks:manager")]
    chance.choice(
        [
            move_node,
            lambda: [toggle(settings, f"kubelet/{name}", {}, {}, OPEN) for name in cluster.nodes if name == node],
            lambda: toggle(settings, "kube-apiserver/cp2", {}, {"profiling": False}),
            lambda: toggle(settings[API], "profiling", False, True),
            lambda: toggle(
                cluster.files, (f"Permissions/{node}", OBJECT), *({"kubelet-config.mode": m} for m in MODES)
            ),
            lambda: toggle(settings, "ClusterRole/eks:r", *roles),
            lambda: toggle(settings, chance.choice(["ClusterRoleBinding/eks:b", "RoleBinding/shop/b"]), *holders),
            lambda: toggle(settings, chance.choice(["Namespace/shop", "NetworkPolicy/shop/deny"]), {}),
            lambda: setattr(cluster, "failing", set(chance.sample(sources, chance.choice([0, 0, 1, 2])))),
            lambda: setattr(cluster, "unread", set(chance.sample(sorted(settings), chance.choice([0, 0, 2])))),
            lambda: setattr(cluster, "version", chance.choice(["1.33.4", "1.33.4", "1.34.3", "1.99.0"])),
            lambda: setattr(cluster, "git_version", chance.choice(["v1.33.4", "v1.33.4-eks-1"])),
        ]
    )()


@pytest.mark.parametrize("seed", range(6))
def test_a_period_agrees_with_each_snapshot_judged_by_itself(cluster, seed):
    chance, controls = random.Random(seed), [item for item in shipped() if item.id.startswith(("cis-1.2.1", "cis-5"))]
    controls = [item for item in controls + named(ANONYMOUS, "cis-4.1.9", "cis-2.3") if not item.manual]
    cluster.settings |= {"Namespace/shop": {}, "ClusterRole/eks:r": role("get", "secrets")}
    cluster.files = {(f"Permissions/{node}", OBJECT): {"kubelet-config.mode": "0600"} for node in cluster.nodes}
    taken = []
    for _ in range(70):
        taken.append(cluster.record(chance.choice([STEP] * 9 + [HOUR])))
        for _ in range(chance.choice([0, 1, 1, 2])):
            _disturb(cluster, chance)
    alone = [cluster.seen(controls, number) for number in range(1, len(taken) + 1)]
    start, end = chance.randrange(taken[0] - STEP, taken[9]), chance.randrange(taken[-9], taken[-1] + STEP)
    for item in over_period(cluster.db, cluster.row, start, end, controls):
        stretches = item.stretches
        assert (stretches[0].start, stretches[-1].end) == (start, end)
        assert all(one.start < one.end == other.start for one, other in pairwise(stretches))
        results = [found[item.control.id].result for found in alone]
        expected = dict(zip(taken, results, strict=True))
        for (before, after), pair in zip(pairwise(taken), pairwise(results), strict=True):
            between = max(pair, key=weight) if after - before == STEP else "unobserved"
            expected |= dict.fromkeys((before + 1, after - 1), between)
        for stretch in stretches:
            inside = {result for at, result in expected.items() if stretch.start <= at < stretch.end}
            assert inside <= {stretch.result}, (item.control.id, stretch)


@pytest.mark.parametrize(("interval", "wait", "result"), [("5m", HOUR, "unobserved"), ("1d", 20 * HOUR, "held")])
def test_a_snapshot_by_hand_leaves_the_daemons_schedule_in_force(cluster, interval, wait, result):
    cluster.config = {"interval": interval}
    cluster.record()
    cluster.config = {}
    at = cluster.record(1000)
    assert cluster.stretches(PROFILING, at + wait - 2, at + wait - 1)[0].result == result
    cluster.record(wait)
    assert cluster.stretches(PROFILING, at + 1, at + 2)[0].result == result
