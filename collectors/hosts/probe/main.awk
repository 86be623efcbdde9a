# The order in which the records are sent.

function send_host(   counters) {
    HOSTNAME = trim(slurp(PROC "/sys/kernel/hostname")); MACHINE = trim(slurp(ENVIRON["machine_id"]))
    counters = slurp(PROC "/stat")
    BOOTED = match(counters, /\nbtime [0-9]+/) ? substr(counters, RSTART + 7, RLENGTH - 7) : ""
    print "host" field(HOSTNAME) field(MACHINE) field(trim(slurp(PROC "/sys/kernel/random/boot_id"))) \
        field(BOOTED) field(IS_ROOT ? "root" : "user")
    if (slurp(PROC "/1/status") == "") print "hidden"
}
function send_units(   i, j, n, unit, components) {
    n = split(COMPONENTS, components, "|")
    for (i = 1; i <= UNITS; i++) {
        unit = UNIT[i]
        if (unit in UNIT_PID) send_unit(unit, NAME[UNIT_PID[unit]], UNIT_PID[unit])
        else for (j = 1; j <= n; j++)
            if (EXPECTED[unit] && named_for(unit, components[j])) send_unit(unit, components[j], 0)
    }
}
function send_all(   i) {
    send_host(); read_pointers(); find_processes(); ask_versions()
    # etcd goes first, so that it can answer while the rest is read.
    for (i = 1; i <= PROCESSES; i++) if (NAME[TRUSTED[i]] == "etcd") send_process(TRUSTED[i])
    for (i = 1; i <= PROCESSES; i++) if (NAME[TRUSTED[i]] != "etcd") send_process(TRUSTED[i])
    send_bundles(); send_units(); send_manifests()
    if (ENVIRON["installed"] != "") send_listed_patches()
    else for (i = 1; i < ARGC; i++) send_patches(substr(ARGV[i], 2))
    send_modes(); send_answers()
    print "cprec-end"
}
BEGIN {
    PROC = ENVIRON["proc"]; ROOT_UID = ENVIRON["root_uid"] + 0; IS_ROOT = ENVIRON["uid"] + 0 == ROOT_UID
    DIGEST = ENVIRON["digest"]; LIMIT = ENVIRON["timeout"] == "" ? "" : "timeout 4 "
    COMPONENTS = "kube-apiserver|kube-controller-manager|kube-scheduler|etcd|kubelet"
    NOBODY = "65534 65534"
    START_UP = 120  # seconds, for k3s to unpack itself and begin
    COMPONENT = "^(" COMPONENTS ")$"
    BUNDLE = "^(k3s|k3s-server|k3s-agent|rke2|k0s|kubelite)$"
    send_all()
    exit 0
}
