# Installers whose one process holds the components, or starts them.

function title(pid,   n, i, words, all) {
    n = run_list("<" PROC "/" pid "/cmdline", words); all = ""
    for (i = 1; i <= n; i++) all = all words[i] " "
    return all
}
# k3s and RKE2 are their own clients too, as in `k3s kubectl`.
function role_of(pid,   text) {
    if (NAME[pid] ~ /^k3s-/) return substr(NAME[pid], 5)
    if (NAME[pid] !~ /^(k3s|rke2)$/) return "server"
    text = title(pid)
    return text ~ /^[^ ]+( --debug)? server / ? "server" : text ~ /^[^ ]+( --debug)? agent / ? "agent" : ""
}
# Only root's is read. Another that a system unit runs makes the host's components unknown.
function consider_bundle(pid, unit, on_host_itself,   name) {
    if ((unit == "" && !(on_host_itself && by_root(pid))) || (ROLE[pid] = role_of(pid)) == "") return
    name = NAME[pid] == "kubelite" ? "microk8s" : NAME[pid] ~ /^k3s/ ? "k3s" : NAME[pid]
    BUNDLE_SEEN = 1
    if (name == "k0s" || !by_root(pid) || (unit != "" && !names_root(USER[unit])) || (!IS_ROOT && name != "rke2")) {
        print "bundle" field(NAME[pid])
        return
    }
    BUNDLED[++BUNDLES] = pid; INSTALLER[pid] = name; UNIT_OF[pid] = unit != "" ? unit : CGROUP_UNIT[pid]
}
function started_by_rke2(pid) {
    return NAME[pid] == "kubelet" && (PPID[pid] in INSTALLER) && INSTALLER[PPID[pid]] == "rke2" && by_root(pid)
}
function start_time(pid) { return BOOTED + int(TICKS[pid] / 100) }
# Starts the record of a component inside a process, which read its files at SINCE. Only etcd is asked anything.
function put_embedded(pid, component, version, since) {
    print "process" field(component) field(component == "etcd" ? pid : pid "/" component) field(TICKS[pid]) \
        field("embedded") field(UNIT_OF[pid])
    if (version != "") print "fact" field("binary") field(version)
    print "fact" field("since") field(since)
    RIVALS[component]++; VARIABLES = 0
    if (component == "kubelet" && UNIT_OF[pid] != "") KUBELET_UNIT[UNIT_OF[pid]] = 1
}
function send_bundles(   i, pid, unit) {
    for (i = 1; i <= BUNDLES; i++) {
        pid = BUNDLED[i]
        print "answer" field("host") field("installer") field(INSTALLER[pid])
        if (INSTALLER[pid] == "rke2") { print "answer" field("host") field("rke2-started") field(start_time(pid)); continue }
        enter_process(pid)
        if (INSTALLER[pid] == "k3s") send_k3s(pid); else send_microk8s(pid)
    }
    for (i = 1; i <= UNITS; i++) {
        unit = UNIT[i]
        if (unit == "kops-configuration.service" && FRAGMENT[unit] != "" && !BUNDLE_SEEN)
            print "answer" field("host") field("installer") field("kops")
        if (!BUNDLE_SEEN && EXPECTED[unit] && unit ~ /^(k3s(-agent)?|rke2-(server|agent)|snap\.microk8s\.daemon-kubelite)\.service$/)
            print "answer" field("host") field("stopped") field(unit)
    }
}
