# Running processes.

function listens(pid,   n, i, lines, f, own) {
    n = run("ls -l " PROC "/" pid "/fd/", lines)
    for (i = 1; i <= n; i++) if (match(lines[i], /socket:\[[0-9]+/)) own[substr(lines[i], RSTART + 8, RLENGTH - 8)] = 1
    n = run("cd " PROC "/" pid "/net && cat tcp tcp6 | grep \047 0A \047", lines)
    for (i = 1; i <= n; i++) if (split(lines[i], f, " ") >= 10 && f[4] == "0A" && (f[10] in own)) return 1
    return 0
}
# One of the addresses that etcd listens on, loopback if there is one.
function own_url(urls,   n, i, each, best) {
    n = split(urls, each, ","); best = ""
    for (i = n; i > 0; i--) {
        each[i] = trim(each[i]); sub(/\/$/, "", each[i])
        sub(/\/\/(0\.0\.0\.0)?:/, "//127.0.0.1:", each[i]); sub(/\/\/\[::\]:/, "//[::1]:", each[i])
        if (each[i] !~ /^https?:\/\/([0-9.]+|localhost|\[[0-9a-fA-F:]+\]):[0-9]+$/) continue
        if (best == "" || each[i] ~ /\/\/(127\.|localhost|\[::1\])/) best = each[i]
    }
    return best
}
function identity(certificate, key,   option) {
    if (certificate == "" || key == "" || locate(certificate) != "ok") return ""
    option = " --cert " quoted(REAL)
    return locate(key) == "ok" ? option " --key " quoted(REAL) : ""
}
# Calling from the address that is called fails unless it is one of this host. A timeout ends all asking.
function ask(url, options,   address) {
    address = url; sub(/^[a-z]+:..\[?/, "", address); sub(/\]?:[0-9]+\/.*/, "", address)
    options = options " --interface " quoted(address)
    return "{ reply=$(curl -q -fsgk --noproxy \047*\047 -m 1.5 --max-filesize 65536" options " " quoted(url) ") || " \
        "{ [ $? != 28 ] || exit; false; }; }"
}
# The address belongs to a trusted process on this very host, so its certificate is not checked (-k): it
# need not name the loopback address.
function ask_etcd(pid,   url, peer_url, folder, id, n, i, version, members, lines) {
    if (!run("command -v curl", lines)) { print "fact" field("members") field("no-curl"); return "" }
    url = own_url(flag("listen-client-urls") == "" ? "http://localhost:2379" : flag("listen-client-urls"))
    if (flag("listen-client-http-urls") != "") url = own_url(flag("listen-client-http-urls"))  # the others then speak only gRPC
    peer_url = own_url(flag("listen-peer-urls") == "" ? "http://localhost:2380" : flag("listen-peer-urls"))
    if (url == "" || !SETTINGS_KNOWN) return ""
    folder = parent(flag("cert-file"))
    id[1] = identity(folder "/healthcheck-client.crt", folder "/healthcheck-client.key")
    id[2] = identity(flag("peer-cert-file"), flag("peer-key-file"))
    id[3] = identity(flag("cert-file"), flag("key-file"))
    id[4] = ""; version = members = "false"
    for (i = 1; i <= 4; i++) {
        if (i < 4 && (id[i] == "" || url !~ /^https/)) continue
        version = version " || " ask(url "/version", id[i])
        members = members " || " ask(url "/v3/cluster/member/list", id[i] " -d {}")
    }
    # Under --config-file, etcd 3.4 has no gateway unless it is asked for. Its peers get the same list here.
    if (peer_url != "") members = members " || " ask(peer_url "/members", id[2])
    return start("[ " PROC "/" pid "/ns/net -ef " PROC "/self/ns/net ] || exit; " \
        version " && printf \047version %s\\n\047 \"$reply\"; " members " && printf \047members %s\\n\047 \"$reply\"")
}
# From here on, paths are those of this process.
function enter_process(pid,   lines) {
    ROOT = PROC "/" pid "/root"; READER = process_reader(pid); MOUNTED = 0
    CWD = run("exec readlink " PROC "/" pid "/cwd", lines) == 1 ? lines[1] : "/"
}
function send_process(pid,   component) {
    component = NAME[pid]; VARIABLES = 0
    if (!(WORDS = run_list("<" PROC "/" pid "/cmdline", WORD))) return
    print "process" field(component) field(pid) field(TICKS[pid]) field(RUNS_AS[pid]) field(UNIT_OF[pid])
    if (IS_ROOT && component == "etcd") {
        VARIABLES = run_list("{ cat " PROC "/" pid "/environ && printf \047\\000read\047; } |", VARIABLE)
        if (VARIABLES && VARIABLE[VARIABLES] == "read") print "fact" field("environment") field(1)
    }
    put_command(component)
    if (!IS_ROOT) return
    if (RIVALS[component] > 1 && listens(pid)) print "fact" field("listens") field(1)
    enter_process(pid); send_files(component, 1)
    if (slurp(PROC "/" pid "/cmdline") == "") { print "fact" field("ended") field(1); return }
    if (component == "etcd") ASKED[pid] = ask_etcd(pid)
}
function ask_versions(   i, pid) {
    for (i = 1; i <= PROCESSES; i++) {
        pid = TRUSTED[i]
        if (IS_ROOT && RUNS_AS[pid] == "unit" && by_root(pid) && !NESTED[pid])
            ASKED_BINARY[pid] = start("cd / && " LIMIT "env -i " PROC "/" pid "/exe --version | head -n 1")
    }
}
function send_answers(   i, j, n, pid, lines) {
    for (i = 1; i <= PROCESSES; i++) {
        pid = TRUSTED[i]
        if ((pid in ASKED_BINARY) && finish(ASKED_BINARY[pid], lines) && match(lines[1], /[0-9]+\.[0-9]+\.[0-9]+/))
            print "answer" field(pid) field("binary") field(substr(lines[1], RSTART, RLENGTH))
    }
    for (pid in ASKED) {
        n = ASKED[pid] != "" ? finish(ASKED[pid], lines) : 0
        for (j = 1; j <= n; j++) if (lines[j] ~ /^(version|members) /)
            print "answer" field(pid) field(substr(lines[j], 1, 7)) field(substr(lines[j], 9))
    }
}
