# Modes and owners, by the role that a file plays. No content is read, and no name leaves.

# Paths are followed as for reading, so that a user who chooses one learns nothing of what is closed to them.
function note_mode(role, path,   state) {
    if (path == "") return ""
    state = (path = on_host(path)) == "" ? "unmounted" : locate(path, 1)
    if (state ~ /^(ok|large|folder)$/) count_mode(role)
    else if (state != "missing") doubt(role)
    return state
}
function count_mode(role,   ids) {
    ids = OWNER[REAL] ":" GROUP[REAL]; OWNED_BY[ids] = REAL
    ROLE_MODE[role " " substr(MODE[REAL], 2, 9) " " ids] = 1
}
function doubt(roles,   n, each) { for (n = split(roles, each, " "); n > 0; n--) ROLE_MODE[each[n] " unknown"] = 1 }
# The names in a folder, or -1. A folder that is not there has none.
function listing(folder, names,   state, n) {
    if ((state = locate(folder)) == "missing") return 0
    if (state != "folder" || (n = entries(names)) < 0 || n > 500) return -1
    prefetch(INSIDE "/", names, n)
    return n
}
function note_files(role, folder,   n, i, names) {
    if ((n = listing(folder, names)) < 0) doubt(role)
    for (i = 1; i <= n; i++) if (locate(folder "/" names[i], 1) != "folder") note_mode(role, folder "/" names[i])
}
function note_pki(folder, depth,   n, i, names, path, state, role) {
    if (PKI_SEEN[ROOT, folder]++) return
    if (depth > 4 || (n = listing(folder, names)) < 0) { doubt("pki pki-certificates pki-keys"); return }
    note_mode("pki", folder)
    for (i = 1; i <= n; i++) {
        path = folder "/" names[i]; state = note_mode("pki", path)
        role = path ~ /\.key$|key\.pem$/ ? "pki-keys" : path ~ /\.(crt|pem)$/ ? "pki-certificates" : ""
        if (state == "folder") note_pki(path, depth + 1)
        else if (role != "") note_mode(role, path)
    }
}
# The folder that holds a certificate. Where a container mounts the file alone, only the host has the real folder.
function note_pki_beside(path,   root, mounted, inside, lines) {
    if (path == "" || (path = on_host(path)) == "" || locate(path) != "ok") return
    if (path !~ /^\//) path = CWD "/" path
    root = ROOT; mounted = MOUNTED; inside = REAL; MOUNTED = 0; ROOT = ""
    if (root != "" && !(locate(path) == "ok" && run("[ " quoted(REAL) " -ef " quoted(inside) " ] && echo", lines))) ROOT = root
    note_pki(parent(path), 0)
    ROOT = root; MOUNTED = mounted
}
# What FLAG points to.
function note_component(component,   i) {
    if (component == "kubelet") {
        note_mode("kubelet-kubeconfig", flag("kubeconfig")); note_mode("kubelet-ca", flag("client-ca-file"))
        if (!SETTINGS_KNOWN && flag("client-ca-file") == "") doubt("kubelet-ca")
        return
    }
    if (component == "kube-scheduler") note_mode("scheduler-kubeconfig", flag("kubeconfig"))
    if (component == "kube-controller-manager") note_mode("controller-manager-kubeconfig", flag("kubeconfig"))
    if (component == "kube-apiserver") note_pki_beside(flag("client-ca-file"))
    if (component == "etcd") {
        if (!SETTINGS_KNOWN) { doubt("etcd-data pki pki-certificates pki-keys"); return }
        note_pki_beside(flag("cert-file"))
        note_mode("etcd-data", flag("data-dir") != "" ? flag("data-dir") : (flag("name") == "" ? "default" : flag("name")) ".etcd")
    }
    for (i = 1; i <= POINTERS; i++) if (P_COMPONENT[i] == component && flag(P_FLAG[i]) !~ /\n/) {
        if (P_KIND[i] == "certificate") note_mode("pki-certificates", flag(P_FLAG[i]))
        else if (P_FLAG[i] ~ /key(-?file)?$/ && P_FLAG[i] != "service-account-key-file") note_mode("pki-keys", flag(P_FLAG[i]))
    }
}
function note_unit(unit,   n, paths) {
    note_mode("kubelet-unit", FRAGMENT[unit])
    for (n = split(DROP_INS[unit], paths, " "); n > 0; n--) note_mode("kubelet-unit", paths[n])
}
function note_proxy(unit,   pid, path) {
    if (!(unit in MAIN_PID) || !(pid = MAIN_PID[unit])) return
    WORDS = run_list("<" PROC "/" pid "/cmdline", WORD); read_flags("kube-proxy"); READER = unit_reader(unit, pid)
    path = flag("kubeconfig")
    if (flag("config") != "") {
        if (load_yaml(flag("config"), 0) != "ok") doubt("proxy-kubeconfig")
        path = value("1.clientConnection.kubeconfig")
    }
    note_mode("proxy-kubeconfig", path)
}
function note_places(   n, i, rows, f, paths, roles, count) {
    n = split(ENVIRON["places"], rows, "\n"); count = 0
    for (i = 1; i <= n; i++) if (split(rows[i], f, " ") == 2) { roles[++count] = f[1]; paths[count] = f[2] }
    prefetch("", paths, count)
    for (i = 1; i <= count; i++) if (paths[i] ~ /\/$/) note_files(roles[i], paths[i]); else note_mode(roles[i], paths[i])
}
function send_modes(   i, n, each, all, lines) {
    if (!IS_ROOT) return
    ROOT = READER = ""; CWD = "/"; MOUNTED = 0
    note_places()
    for (i = 1; i <= PROCESSES; i++) if (NAME[TRUSTED[i]] == "kubelet") KUBELET_UNIT[UNIT_OF[TRUSTED[i]]] = 1
    for (each in KUBELET_UNIT) note_unit(each)
    note_proxy("kube-proxy.service")
    all = ""
    for (each in OWNED_BY) all = all " " quoted(OWNED_BY[each])
    n = all == "" ? 0 : run("exec stat -c %u:%g:%U:%G --" all, lines); all = ""
    for (i = 1; i <= n; i++) all = all lines[i] "\n"
    print "answer" field("host") field("owners") field(all); all = ""
    for (each in ROLE_MODE) all = all each "\n"
    print "answer" field("host") field("modes") field(all)
}
