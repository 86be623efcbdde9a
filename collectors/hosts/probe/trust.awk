# Which processes to trust.

function inspect(pid,   text, line, f) {
    if (pid in PPID) return
    text = slurp(PROC "/" pid "/status")
    PPID[pid] = match(text, /\nPPid:\t[0-9]+/) ? substr(text, RSTART + 7, RLENGTH - 7) + 0 : 0
    BY_ROOT[pid] = text ~ ("\nUid:\t" ROOT_UID "\t" ROOT_UID "\t")
    NESTED[pid] = text ~ /\nNSpid:\t[0-9]+\t/
    line = slurp(PROC "/" pid "/cmdline")
    NAME[pid] = match(line, /^[!-~]+/) ? base(substr(line, 1, RLENGTH)) : ""
    ASKS_VERSION[pid] = length(line) < 200 && line ~ /--version\n?.?\n?$/
    text = slurp(PROC "/" pid "/stat"); gsub(/\n/, " ", text); sub(/.*\) /, "", text)
    TICKS[pid] = split(text, f, " ") >= 20 ? f[20] : ""
}
function cgroup(pid,   text) {
    text = "\n" slurp(PROC "/" pid "/cgroup")
    if (!match(text, /\n[0-9]+:name=systemd:[^\n]*/) && !match(text, /\n0::[^\n]*/)) return ""
    text = substr(text, RSTART, RLENGTH); sub(/^[^:]*:[^:]*:/, "", text)
    return text
}
function local_cgroup(pid,   path) {
    path = cgroup(pid)
    return TOP_CGROUP != "" && index(path, TOP_CGROUP "/") == 1 ? substr(path, length(TOP_CGROUP) + 1) : path
}
# Users can name cgroups as they like below their own unit, so only the outermost unit counts.
function system_unit(pid,   n, i, steps) {
    n = split(local_cgroup(pid), steps, "/")
    for (i = 2; i < n && steps[i] ~ /\.slice$/ && steps[i] != "user.slice"; ) i++
    return i <= n && steps[i] ~ /^[A-Za-z0-9:_.@\\-]+\.service$/ && steps[i] !~ /^user@/ ? steps[i] : ""
}
# "static-pod", "container" (of no pod), "foreign" (any other container), or "" outside containers.
function container_of(pid,   first, steps, text, mounts, hex) {
    first = pid
    for (steps = 0; steps < 64 && PPID[first] > 1; steps++) {
        inspect(PPID[first])
        if (NAME[PPID[first]] ~ /^(containerd-shim.*|docker-containerd-shim|conmon|conmonrs)$/) break
        first = PPID[first]
    }
    if (steps == 64) return "foreign"
    if (PPID[first] <= 1) return ""
    if (!by_root(PPID[first]) || NESTED[PPID[first]] || local_cgroup(PPID[first]) ~ /^\/user\.slice\//) return "foreign"
    # The first process of the container is asked too, as a later one can have made mounts of its own.
    hex = "[0-9a-f]"; mounts = slurp(PROC "/" first "/mountinfo")
    text = mounts slurp(PROC "/" pid "/cgroup") slurp(PROC "/" pid "/mountinfo")
    if (text ~ ("pod(s/)?" repeat(hex, 8) "[-_]" repeat(hex, 4) "[-_]")) return "foreign"
    if (mounts ~ ("/pods/" repeat(hex, 32) "/")) return "static-pod"
    return text ~ /kubepods/ || cgroup(PPID[first]) ~ /\/user@/ ? "foreign" : "container"
}
function unit_of(pid,   i) {
    for (i = 1; i <= UNITS; i++) if (MAIN_PID[UNIT[i]] == pid && UNIT[i] !~ /^user@/) return UNIT[i]
    return named_for(CGROUP_UNIT[pid], NAME[pid]) ? CGROUP_UNIT[pid] : ""
}
# The running unit whose script, named as the component is, can have started a container.
function wrapping_unit(component,   i, unit, words) {
    for (i = 1; i <= UNITS; i++) {
        unit = UNIT[i]
        if (!MAIN_PID[unit] || (unit in UNIT_PID) || !named_for(unit, component)) continue
        run_list("<" PROC "/" MAIN_PID[unit] "/cmdline", words)
        if (base(words[2]) == component) return unit
        if (unit == component ".service" && base(words[1]) ~ /^(docker|podman|nerdctl|ctr|conmon)$/) return unit
    }
    return ""
}
function find_processes(   n, i, lines, pid, found, m, more, inside, unit) {
    TOP_CGROUP = cgroup(1); sub(/\/(init\.scope)?$/, "", TOP_CGROUP)
    n = run("cd " PROC " && printf \047%s\\n\047 [0-9]*/cmdline | xargs grep -lsE \047kube|etcd|k3s|rke2|k0s\047; " \
        "[ $? -lt 124 ] && echo searched", lines)
    if (!n || lines[n--] != "searched") { print "lacks" field("a way to search /proc"); exit 1 }
    m = 0; more = ""
    for (i = 1; i <= n; i++) {
        pid = lines[i] + 0; inspect(pid)
        if (TICKS[pid] == "" || ASKS_VERSION[pid] || (NAME[pid] !~ COMPONENT && NAME[pid] !~ BUNDLE)) continue
        found[++m] = pid; inside[pid] = container_of(pid)
        unit = CGROUP_UNIT[pid] = inside[pid] == "" ? system_unit(pid) : ""
        if (unit != "" && !index(more, quoted(unit))) more = more " " quoted(unit)
    }
    if (!list_units(more)) print "no-systemd"
    for (i = 1; i <= m; i++) {
        pid = found[i]; unit = inside[pid] == "" ? unit_of(pid) : ""
        if (NAME[pid] ~ BUNDLE) consider_bundle(pid, unit, inside[pid] == "" && !NESTED[pid])
        else if (inside[pid] == "static-pod" && NAME[pid] != "kubelet") accept(pid, "static-pod", "")
        else if (unit != "") accept(pid, "unit", unit)
    }
    for (i = 1; i <= m; i++) {
        pid = found[i]
        if ((pid in RUNS_AS) || NAME[pid] ~ BUNDLE) continue
        if (started_by_rke2(pid)) { accept(pid, "unit", UNIT_OF[PPID[pid]]); continue }
        if (inside[pid] == "container" && !(NAME[pid] in WRAPPER)) WRAPPER[NAME[pid]] = wrapping_unit(NAME[pid])
        if (inside[pid] == "container" && WRAPPER[NAME[pid]] != "") accept(pid, "container", WRAPPER[NAME[pid]])
        else if (!IGNORED[NAME[pid]]++) print "ignored" field(NAME[pid])
    }
}
function accept(pid, runs_as, unit) {
    TRUSTED[++PROCESSES] = pid; RUNS_AS[pid] = runs_as; UNIT_OF[pid] = unit; RIVALS[NAME[pid]]++
    RUNS_AS_USER[pid] = runs_as == "unit" && !names_root(USER[unit])
    if (unit != "" && (!(unit in UNIT_PID) || MAIN_PID[unit] == pid)) UNIT_PID[unit] = pid
}
