# Static pod manifests and kubeadm patches.

function add_words(list,   i, j, n, words) {
    for (i = 0; (list "." i) in VALUE; i++) {
        if (VALUE[list "." i] !~ /[ \t\n]-/) { WORD[++WORDS] = VALUE[list "." i]; continue }
        n = split_words(VALUE[list "." i], words, 0)
        for (j = 1; j <= n; j++) WORD[++WORDS] = trim(words[j])
    }
}
# The component that a container seems to run. It leaves the command line in WORD and the volumes in MOUNT.
function read_container(at,   i, j, point, source, name, component) {
    WORDS = VARIABLES = 0; split("", MOUNT); component = ""
    add_words(at ".command"); add_words(at ".args")
    for (i = WORDS; i > 0; i--) if (base(WORD[i]) ~ COMPONENT && WORD[i] !~ /^-/) component = base(WORD[i])
    name = value(at ".image"); sub(/@.*/, "", name); name = base(name); sub(/:.*/, "", name)
    if (component == "" && name ~ COMPONENT) component = name
    for (i = 0; (at ".env." i ".name") in VALUE; i++)
        VARIABLE[++VARIABLES] = VALUE[at ".env." i ".name"] "=" value(at ".env." i ".value")
    for (i = 0; (point = value(at ".volumeMounts." i ".mountPath")) != ""; i++) {
        source = ""; sub(/\/+$/, "", point)
        for (j = 0; (name = value("1.spec.volumes." j ".name")) != ""; j++)
            if (name == value(at ".volumeMounts." i ".name")) source = value("1.spec.volumes." j ".hostPath.path")
        MOUNT[point] = source == "" ? "" : source "/" value(at ".volumeMounts." i ".subPath")
    }
    CWD = "/" value(at ".workingDir")
    return component == "kubelet" ? "" : component
}
function port_in(urls) { return match(urls, /:[0-9]+$/) ? substr(urls, RSTART + 1) : "" }
# kOps' etcd-manager decides what its etcd is given. Its manifest stays, as it can hold a cloud's credentials.
function send_etcd_manager(path,   i) {
    for (i = 1; i <= WORDS && base(WORD[i]) != "etcd-manager"; ) i++
    if (i > WORDS) return
    count_mode("etcd-manifest"); read_flags("etcd-manager")
    print "unit" field("etcd") field("") field(path) field("wrapper")
    print "fact" field("installer") field("kops")
    print "fact" field("port") field(flag("client-urls") == "" ? 4001 : port_in(flag("client-urls")))
    print "fact" field("quarantine") field(port_in(flag("quarantine-client-urls")))
}
# Other pods, and stray files, stay on the host.
function send_manifest(path,   state, i, component, mention) {
    ROOT = ""; MOUNTED = 0; state = load_yaml(path, 0); component = ""
    if (state ~ /^(folder|irregular|missing)$/) return
    for (i = 0; component == "" && (("1.spec.containers." i ".name") in VALUE); i++)
        component = read_container("1.spec.containers." i)
    if (component != "") {
        put_file("manifest", path, state, scrubbed_yaml())
        print "fact" field("owner") field(OWNER[REAL]); count_mode(component "-manifest")
        MOUNTED = 1; send_files(component, 0); MOUNTED = 0
        return
    }
    if (value("1.spec.containers.0.name") != "") { read_container("1.spec.containers.0"); send_etcd_manager(path); return }
    mention = base(path) ~ /etcd|kube-(apiserver|controller-manager|scheduler)/ || state ~ /unreadable|forbidden/
    for (i = 1; i <= LINES; i++) if (LINE[i] ~ /^[^#]*image.*(etcd|kube-(apiserver|controller-manager|scheduler))/) mention = 1
    if (mention) put_file("manifest", path, state == "ok" ? "no-pod" : state, "")
}
function send_manifests(   state, n, i, names) {
    if (!POD_FOLDER_KNOWN) return
    ROOT = ""; READER = POD_READER; n = 0; state = POD_FOLDER == "" ? "missing" : locate(POD_FOLDER)
    if (state == "folder" && (n = entries(names)) < 0) state = "unreadable"
    print "pods" field(POD_FOLDER) field(state)
    if (state == "ok") send_manifest(POD_FOLDER)
    sub(/\/+$/, "", POD_FOLDER); prefetch(POD_FOLDER "/", names, n)
    for (i = 1; i <= n; i++) if (names[i] !~ /^\./) send_manifest(POD_FOLDER "/" names[i])
}
# Nothing is read from these folders that anyone but root could have put there.
function send_patches(folder,   state, n, i, names, path, real) {
    ROOT = READER = ""; CWD = "/"; n = 0; state = folder ~ /^\// ? locate(folder) : "relative"; real = REAL
    if (state == "folder") state = !GUARDED ? "not-root" : (n = entries(names)) < 0 ? "unreadable" : "ok"
    else if (state == "ok") state = "irregular"
    print "patches" field(folder) field(state)
    sub(/\/+$/, "", folder); prefetch(real "/", names, n)
    for (i = 1; i <= n; i++) {
        if (names[i] !~ /^(etcd|kube-apiserver|kube-controller-manager|kube-scheduler|kubeletconfiguration).*\.(json|yaml)$/) continue
        path = real "/" names[i]; state = locate(path)
        if (MODE[path] ~ /^d/) continue
        if (state == "ok") state = REAL != path ? "irregular" : !GUARDED ? "not-root" : load_yaml(path, 0)
        put_file("patch", folder "/" names[i], state, state == "ok" ? scrubbed_yaml() : "")
    }
}
