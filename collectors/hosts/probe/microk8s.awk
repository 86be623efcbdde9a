# MicroK8s, whose kubelite takes each component's arguments from a file.

# The snap's folders go by `current`, not by their revision, so that a refresh does not change every path.
function read_snap_environment(pid,   n, i, variables) {
    split("", ENV); n = run_list("<" PROC "/" pid "/environ", variables)
    for (i = 1; i <= n; i++) {
        if (variables[i] ~ /^SNAP(_DATA)?=/) sub(/\/x?[0-9]+$/, "/current", variables[i])
        assign(variables[i])
    }
    return variable("SNAP_DATA") != ""
}
# As kubelite does: quotes are dropped, any space ends a word, and variables are filled in.
function argument_words(   row, line, n, i, words, word, done, name) {
    WORDS = 1; WORD[1] = "kubelite"
    for (row = 1; row <= LINES; row++) {
        if ((line = trim(LINE[row])) ~ /^#/) continue
        gsub(/["\047]/, "", line); n = split(line, words, " ")
        for (i = 1; i <= n; i++) {
            word = words[i]
            for (done = ""; match(word, /\$([{][A-Za-z0-9_]+[}]|[A-Za-z0-9_]+)/); word = substr(word, RSTART + RLENGTH)) {
                name = substr(word, RSTART, RLENGTH); gsub(/[${}]/, "", name)
                done = done substr(word, 1, RSTART - 1) variable(name)
            }
            WORD[++WORDS] = done word
        }
    }
}
function send_microk8s(pid,   known, version, n, i, options, components, paths, state) {
    known = read_snap_environment(pid); version = variable("SNAP_VERSION")
    WORDS = run_list("<" PROC "/" pid "/cmdline", WORD); read_flags("kubelite")
    split("kubelet apiserver controller-manager scheduler", options, " ")
    n = flag("start-control-plane") ~ /^(0|f|F|false|False|FALSE)$/ ? 1 : 4
    for (i = 1; i <= n; i++) {
        components[i] = (i == 1 ? "" : "kube-") options[i]; paths[i] = flag(options[i] "-args-file")
        if (paths[i] == "") paths[i] = "/var/snap/microk8s/current/args/" components[i]
        sub(/\/microk8s\/x?[0-9]+\//, "/microk8s/current/", paths[i])
    }
    for (i = 1; i <= n; i++) {
        # The script that becomes kubelite first adjusts these files.
        put_embedded(pid, components[i], version, start_time(pid) + 15)
        state = load(paths[i]); if (!known) state = "no-environment"
        put_file("file" field("arguments"), paths[i], state, "")
        if (state != "ok") continue
        argument_words(); put_command(components[i]); send_files(components[i], 1)
    }
}
