# k3s, which logs each component's arguments once, as it starts it. Its own arguments, environment and config file
# hold the cluster's token and the datastore's password, and are never sent.
#
# Text that a cluster user chose can reach a log, line breaks and all. So only the first line for a component counts,
# and only while the log still has this process's very first line.

# Seconds since 1970, from a time such as 2025-04-22T20:12:19.5+02:00.
function epoch(text,   f, year, month, days, zone) {
    split(text, f, /[^0-9]/); year = f[1] - (f[2] + 0 < 3); month = (f[2] + 9) % 12
    days = year * 365 + int(year / 4) - int(year / 100) + int(year / 400) + int((153 * month + 2) / 5) + f[3] - 719469
    zone = match(text, /[-+][0-9][0-9]:[0-9][0-9]$/) ? substr(text, RSTART + 1, 2) * 3600 + substr(text, RSTART + 4) * 60 : 0
    return days * 86400 + f[4] * 3600 + f[5] * 60 + f[6] + (zone && substr(text, RSTART, 1) == "-" ? zone : -zone)
}
# Fills SAID and SAID_AT, by component and for "k3s" itself. The journal's lines are known to be of this process.
function take_lines(pid, command, journal,   n, i, lines, line, at, f, name) {
    n = run(command, lines); split("", SAID); split("", SAID_AT); JOURNAL = journal
    for (i = 1; i <= n; i++) {
        line = lines[i]; at = int(line)
        if (journal && !sub(/^[0-9]+\.[0-9]+ [^ ]+ [^ ]+: /, "", line)) continue
        if (!match(line, /^time="[^"]+" level=info msg="/) || line !~ /[^\\](\\\\)*"$/) continue
        name = substr(line, RLENGTH + 1, length(line) - RLENGTH - 1)
        if (!journal) { split(line, f, "\""); at = epoch(f[2]) }
        line = name; split(line, f, " "); name = f[2]
        if (name in SAID) continue
        if (name == "k3s" ? at > start_time(pid) + START_UP || (!journal && at < start_time(pid) - 2) : !("k3s" in SAID)) continue
        SAID[name] = line; SAID_AT[name] = at
    }
    return "k3s" in SAID
}
function read_log(pid, wanted,   unit, filter, logs) {
    unit = UNIT_OF[pid]
    filter = " -E " quoted("level=info msg=\"(Starting (k3s (agent )?v|etcd (for|to) )|Running (" COMPONENTS ") -)")
    if (INVOCATION[unit] != "" && take_lines(pid, LIMIT "journalctl -q -a --no-pager -o short-unix _UID=" ROOT_UID " _PID=" pid \
        " _PID=" MAIN_PID[unit] " " quoted("_SYSTEMD_INVOCATION_ID=" INVOCATION[unit]) " | head -n 20000 | grep -m " wanted filter, 1))
        return 1
    # Under --log, a parent named `k3s init` holds the file. Without systemd, it is the process's own output.
    inspect(PPID[pid])
    logs = NAME[PPID[pid]] ~ /^k3s/ && by_root(PPID[pid]) ? PROC "/" PPID[pid] "/fd/*" : PROC "/" pid "/fd/2"
    return take_lines(pid, "for f in " logs "; do [ -f \"$f\" ] && " LIMIT "grep -a" filter " \"$f\"; done", 0)
}
# The arguments are joined by spaces, which their values can hold too.
function logged_words(line,   n, i, words, done) {
    for (done = ""; match(line, /\\["\\]/); line = substr(line, RSTART + 2))
        done = done substr(line, 1, RSTART - 1) substr(line, RSTART + 1, 1)
    n = split(done line, words, / --/); WORDS = 1; WORD[1] = "k3s"
    for (i = 2; i <= n; i++) WORD[++WORDS] = "--" words[i]
}
# Whether a file that a logged line names may leave, in case the line was forged after all.
function log_may_name(kind) {
    if (kind == "secret") return LOGGED != "unproven" || index(REAL, K3S_DATA "/") == 1
    if (LOGGED == "") return 1
    # A file that names further files must not be a user's own either.
    if (kind == "admission" && LOGGED == "unproven" && !(GUARDED && !others_can_write(REAL))) return 0
    return value("1.kind") ~ /^(Policy|[A-Za-z]+Configuration)$/
}
# Manifests name further files too.
function vet_logged_pod_folder(   state) {
    if ((state = locate(POD_FOLDER)) == "missing") POD_FOLDER = ""
    else if (state != "folder" || !GUARDED || others_can_write(REAL)) POD_READER = NOBODY
}
function data_folder(pid,   lines) {
    return run("exec readlink " PROC "/" pid "/exe", lines) == 1 && sub(/\/data\/[^\/]+\/bin\/[^\/]+$/, "", lines[1]) ? \
        lines[1] : "/var/lib/rancher/k3s"
}
# These do not wait for a line that may have rotated away.
function note_k3s(data, server) {
    note_mode("kubelet-kubeconfig", data "/agent/kubelet.kubeconfig"); note_mode("kubelet-ca", data "/agent/client-ca.crt")
    note_files("kubelet-config", data "/agent/etc/kubelet.conf.d")
    if (!server) return
    note_pki(data "/server/tls", 0)
    note_mode("scheduler-kubeconfig", data "/server/cred/scheduler.kubeconfig")
    note_mode("controller-manager-kubeconfig", data "/server/cred/controller.kubeconfig")
}
function send_k3s(pid,   data, server, etcd, logged, version, n, i, components, name, lines) {
    data = data_folder(pid); server = ROLE[pid] == "server"
    K3S_DATA = locate(data) == "folder" ? REAL : ROOT data
    etcd = server && run("ls -l " PROC "/" pid "/fd/ | grep /server/db/etcd/member/", lines)
    n = split(server ? "kube-apiserver kube-controller-manager kube-scheduler kubelet" : "kubelet", components, " ")
    logged = read_log(pid, 1 + n + etcd)
    version = logged && match(SAID["k3s"], /[0-9]+\.[0-9]+\.[0-9]+/) ? substr(SAID["k3s"], RSTART, RLENGTH) : ""
    for (i = 1; i <= n; i++) {
        name = components[i]
        if (!logged) { put_embedded(pid, name, "", start_time(pid)); print "fact" field("unlogged") field(1) }
        if (!(name in SAID)) continue
        put_embedded(pid, name, version, SAID_AT[name]); logged_words(SAID[name]); put_command(name)
        LOGGED = JOURNAL && SAID_AT[name] <= start_time(pid) + START_UP ? "proven" : "unproven"
        send_files(name, 1); LOGGED = ""
    }
    if (etcd) {  # k3s writes its config file anew, just after saying that it starts it
        put_embedded(pid, "etcd", "", ("etcd" in SAID) ? SAID_AT["etcd"] + 5 : start_time(pid) + START_UP)
        WORDS = 2; WORD[1] = "etcd"; WORD[2] = "--config-file=" data "/server/db/etcd/config"
        put_command("etcd"); send_files("etcd", 1); ASKED[pid] = ask_etcd(pid)
    }
    note_k3s(data, server)
}
