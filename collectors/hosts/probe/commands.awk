# A command line, and the files that it points to.

function read_pointers(   n, i, rows, f, m, j, names, both, full) {
    full["api"] = "kube-apiserver"; full["kcm"] = "kube-controller-manager"; full["sched"] = "kube-scheduler"
    n = split(ENVIRON["pointers"], rows, "\n")
    for (i = 1; i <= n; i++) {
        m = split(rows[i], f, " ") ? split(f[1], names, ",") : 0
        for (j = 1; j <= m; j++) {
            split(f[2] "=", both, "="); POINTERS++
            P_COMPONENT[POINTERS] = (names[j] in full) ? full[names[j]] : names[j]
            P_FLAG[POINTERS] = both[1]; P_FIELD[POINTERS] = both[2]; P_KIND[POINTERS] = f[3]
        }
    }
}
function put_command(component,   i) {
    for (i = 2; i <= WORDS; i++) put("arg" field(scrub(WORD[i], WORD[i - 1])))
    if (component == "etcd") for (i = 1; i <= VARIABLES; i++)
        if (VARIABLE[i] ~ /^ETCD_[A-Z0-9_]*=/) put("env" field(scrub(VARIABLE[i], "")))
}
# FLAG[name] from WORD and VARIABLE. Only flags that take a value are ever looked up.
function read_flags(component,   i, name, text, at) {
    split("", FLAG)
    if (component == "etcd") for (i = 1; i <= VARIABLES; i++) if (match(VARIABLE[i], /^ETCD_[A-Z0-9_]*=/)) {
        name = tolower(substr(VARIABLE[i], 6, RLENGTH - 6)); text = substr(VARIABLE[i], RLENGTH + 1)
        gsub(/_/, "-", name); FLAG[name] = text
    }
    for (i = 1; i <= WORDS && WORD[i] != "--"; i++) {
        name = WORD[i]
        if (!sub(/^--?/, "", name)) continue
        if ((at = index(name, "="))) { text = substr(name, at + 1); name = substr(name, 1, at - 1) }
        else text = i < WORDS ? WORD[i + 1] : ""
        gsub(/_/, "-", name)
        if (name == "tls-sni-cert-key") sub(/,.*/, "", text)
        if (name ~ /^(tls-sni-cert-key|service-account-key-file)$/ && (name in FLAG)) text = FLAG[name] "\n" text
        FLAG[name] = text
    }
}
function flag(name) { return (name in FLAG) ? FLAG[name] : "" }
function keep_field(name, setting, file,   text) {
    if (!(("1." setting) in VALUE)) return
    text = VALUE["1." setting]
    if (text == "null" || text == "~") text = ""
    FROM_FILE[name] = file != "" && text != "" ? beside(file, text) : text
}
# The kubelet takes relative paths from the folder of its config file, and etcd from its working folder.
function send_settings(component, kind, path,   i, file, names) {
    if (send(kind, path) != "ok") SETTINGS_KNOWN = 0
    if (component == "kubelet" && IN_USE) note_mode("kubelet-config", path)
    file = component == "kubelet" ? flag("config") : ""
    for (i = 1; i <= POINTERS; i++)
        if (P_COMPONENT[i] == component && P_FIELD[i] != "") keep_field(P_FLAG[i], P_FIELD[i], file)
    keep_field("pod-manifest-path", "staticPodPath", file)
    i = component == "etcd" ? split("listen-client-urls listen-client-http-urls listen-peer-urls data-dir name", names, " ") : 0
    for (; i > 0; i--) keep_field(names[i], names[i], "")
}
function send_drop_ins(folder, depth,   state, n, i, names, real) {
    state = locate(folder); real = REAL; n = 0
    if (state == "folder") state = depth > 8 || (n = entries(names)) < 0 ? "unreadable" : "ok"
    else if (state == "ok") state = "irregular"
    put_file("file" field("drop-ins"), folder, state, "")
    if (state != "ok") SETTINGS_KNOWN = 0
    if (state !~ /^(ok|missing)$/ && IN_USE) doubt("kubelet-config")
    prefetch(folder "/", names, n)
    for (i = 1; i <= n; i++) {
        if (((real "/" names[i]) in MODE) && MODE[real "/" names[i]] ~ /^d/) send_drop_ins(folder "/" names[i], depth + 1)
        else if (names[i] ~ /\.conf$/) send_settings("kubelet", "drop-in", folder "/" names[i])
    }
}
# Root's kubelet comes before a user's, and then a running one before its unit.
function has_say_in_pods(running) {
    return !POD_FOLDER_KNOWN || (READER == POD_READER ? POD_FOLDER == "" || running : READER == "")
}
function send_files(component, running,   i, j, n, m, name, paths, kinds, each, main) {
    read_flags(component); split("", FROM_FILE); SETTINGS_KNOWN = 1
    IN_USE = running || !RIVALS[component]  # the files of a stopped component are those that it is about to use
    main = component == "etcd" ? flag("config-file") : component == "kubelet" ? flag("config") : ""
    if (main != "") send_settings(component, "settings", main)
    if (main != "" && component == "etcd") split("", FLAG)
    if (component == "kubelet" && flag("config-dir") != "") send_drop_ins(flag("config-dir"), 0)
    for (name in FROM_FILE) if (!(name in FLAG)) FLAG[name] = FROM_FILE[name]
    if (component == "kubelet" && has_say_in_pods(running) && (SETTINGS_KNOWN || flag("pod-manifest-path") != "")) {
        POD_FOLDER = flag("pod-manifest-path"); POD_FOLDER_KNOWN = 1; POD_READER = READER
        if (POD_FOLDER ~ /^[^\/]/) POD_FOLDER = CWD "/" POD_FOLDER
        if (LOGGED != "" && POD_FOLDER != "") vet_logged_pod_folder()
    }
    n = 0
    for (i = 1; i <= POINTERS; i++) {
        if (P_COMPONENT[i] != component || P_KIND[i] == "settings") continue
        if (!running && P_KIND[i] ~ /certificate|secret/) continue
        m = split(flag(P_FLAG[i]), each, "\n")
        for (j = 1; j <= m; j++) if (each[j] != "") { paths[++n] = each[j]; kinds[n] = P_KIND[i] }
    }
    if (!MOUNTED) { prefetch("", paths, n); prefetch_digests(paths, kinds, n) }
    split("", each)
    for (i = 1; i <= n; i++) if (!each[kinds[i], paths[i]]++) send(kinds[i], paths[i])
    if (IN_USE) note_component(component)
}
