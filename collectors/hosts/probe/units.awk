# System units.

function named_for(unit, component) { return unit ~ ("(^|[-_.@])" component "[-_.@0-9]") }
function list_units(more,   n, i, lines, f, at) {
    n = run(LIMIT "systemctl show --all -p Id -p MainPID -p ActiveState -p UnitFileState -p FragmentPath -p User " \
        "-p DropInPaths -p InvocationID -- \047*etcd*.service\047 \047*kube*.service\047 \047k3s*.service\047 " \
        "\047rke2-*.service\047 kops-configuration.service" more " && echo && echo answered", lines)
    for (i = 1; i <= n; i++) {
        if ((at = index(lines[i], "="))) { f[substr(lines[i], 1, at - 1)] = substr(lines[i], at + 1); continue }
        if (("Id" in f) && !(f["Id"] in MAIN_PID)) {
            UNIT[++UNITS] = f["Id"]; MAIN_PID[f["Id"]] = f["MainPID"] + 0; FRAGMENT[f["Id"]] = f["FragmentPath"]
            USER[f["Id"]] = f["User"]; DROP_INS[f["Id"]] = f["DropInPaths"]; INVOCATION[f["Id"]] = f["InvocationID"]
            EXPECTED[f["Id"]] = f["UnitFileState"] ~ /^enabled/ || f["ActiveState"] ~ /^(activ|reload)/
        }
        split("", f)
    }
    return n && lines[n] == "answered"
}
function split_words(s, words, escapes,   n, i, c, mark, in_word) {
    split("", words); n = in_word = 0; mark = ""
    for (i = 1; i <= length(s); i++) {
        c = substr(s, i, 1)
        if (mark == "" && c ~ /[ \t\n]/) { in_word = 0; continue }
        if (!in_word) { words[++n] = ""; in_word = 1 }
        if (c == "\\") {
            c = substr(s, ++i, 1)
            if (escapes && c ~ /[abfrvxuU0-7]/) UNSURE = 1
            if (escapes) c = c == "n" ? "\n" : c == "t" ? "\t" : c == "s" ? " " : c ~ /["\047\\;]/ ? c : "\\" c
        }
        else if (c == mark) { mark = ""; continue }
        else if (mark == "" && c ~ /["\047]/) { mark = c; continue }
        words[n] = words[n] c
    }
    return n
}
function specifiers(s, unit,   done, known, c) {
    known["%"] = "%"; known["H"] = known["l"] = HOSTNAME; sub(/\..*/, "", known["l"]); known["m"] = MACHINE
    known["n"] = unit; sub(/\.service$/, "", unit); known["N"] = known["p"] = unit; sub(/@.*/, "", known["p"])
    known["i"] = substr(unit, length(known["p"]) + 2)
    known["S"] = "/var/lib"; known["E"] = "/etc"; known["t"] = "/run"; known["L"] = "/var/log"
    for (done = ""; match(s, /%[A-Za-z%]/); s = substr(s, RSTART + 2)) {
        c = substr(s, RSTART + 1, 1)
        if (!(c in known)) UNSURE = 1
        done = done substr(s, 1, RSTART - 1) known[c]
    }
    return done s
}
function assign(pair,   at) { if ((at = index(pair, "="))) ENV[substr(pair, 1, at - 1)] = substr(pair, at + 1) }
# As in systemd, quotes count at the start of a value only, and a backslash continues a line.
function read_environment_file(   row, s, name, text, mark, c, bare, kept) {
    for (row = 1; row <= LINES; row++) {
        s = LINE[row]
        if (s ~ /^[ \t]*[#;]/ || !index(s, "=")) continue
        name = trim(substr(s, 1, index(s, "=") - 1)); s = substr(s, index(s, "=") + 1)
        text = mark = ""; bare = kept = 0
        while (s != "" || (mark != "" && row < LINES)) {
            if (s == "") { s = "\n" LINE[++row] }
            c = substr(s, 1, 1); s = substr(s, 2)
            if (c == "\\" && mark != "\047") {
                if (s == "") { s = row < LINES ? LINE[++row] : ""; continue }
                c = substr(s, 1, 1); s = substr(s, 2)
                if (mark != "" && c !~ /["\\`$]/) c = "\\" c
            }
            else if (c == mark) { mark = ""; continue }
            else if (mark == "" && !bare && c ~ /["\047]/) { mark = c; continue }
            else if (mark == "" && c ~ /[ \t]/) { if (bare) text = text c; continue }
            text = text c; kept = length(text); if (mark == "") bare = 1
        }
        ENV[name] = substr(text, 1, kept)
    }
}
# Fills SETTING[key, 1..COUNT[key]] from the [Service] sections. An empty value starts a list afresh.
function read_unit(unit,   n, i, lines, line, section, key, at) {
    split("", COUNT); section = ""
    n = run("SYSTEMCTL_INSTALL_CLIENT_SIDE=1 " LIMIT "systemctl cat -- " quoted(unit) " && echo && echo answered", lines)
    if (!n || lines[n] != "answered") return 0
    for (i = 1; i < n; i++) {
        line = trim(lines[i])
        # The heading of a drop-in, which is in no section until it names one.
        if (i > 1 && lines[i - 1] == "" && line ~ /^# \/.*\.d\/[^\/]+\.conf$/) section = ""
        if (line ~ /^[#;]/) continue
        while (line ~ /\\$/ && i < n - 1)
            if (lines[++i] !~ /^[ \t]*[#;]/) { line = substr(line, 1, length(line) - 1) " " lines[i]; sub(/[ \t\r]+$/, "", line) }
        if (line ~ /^\[/) section = line
        if (section != "[Service]" || !(at = index(line, "="))) continue
        key = trim(substr(line, 1, at - 1)); line = trim(substr(line, at + 1))
        if (line == "") COUNT[key] = 0; else SETTING[key, ++COUNT[key]] = line
    }
    return 1
}
function unit_environment(unit,   i, j, n, words, path, optional, state) {
    split("", ENV); KUBEADM = KUBESPRAY = 0
    for (i = 1; i <= COUNT["Environment"]; i++) {
        n = split_words(SETTING["Environment", i], words, 1)
        for (j = 1; j <= n; j++) assign(specifiers(words[j], unit))
    }
    for (i = 1; i <= COUNT["EnvironmentFile"]; i++) {
        path = specifiers(SETTING["EnvironmentFile", i], unit); optional = sub(/^-/, "", path)
        n = 1; words[1] = path
        if (path ~ /[*?]/) { path = quoted(path); gsub(/[*?]/, "\047&\047", path); n = run("printf \047%s\\n\047 " path, words) }
        for (j = 1; j <= n; j++) {
            if ((state = load(words[j])) == "ok") {
                read_environment_file()
                KUBEADM += base(words[j]) == "kubeadm-flags.env"; KUBESPRAY += base(words[j]) == "kubelet.env"
            }
            else if (!optional || state != "missing") { put_file("file" field("environment"), words[j], state, ""); return 0 }
        }
    }
    for (i = 1; i <= COUNT["UnsetEnvironment"]; i++)
        for (j = split_words(SETTING["UnsetEnvironment", i], words, 1); j > 0; j--) delete ENV[words[j]]
    return 1
}
function variable(name) { return (name in ENV) ? ENV[name] : "" }
function expand_word(word,   n, i, words, done) {
    if (word ~ /^\$[A-Za-z_][A-Za-z0-9_]*$/) {
        n = split_words(variable(substr(word, 2)), words, 0)
        for (i = 1; i <= n; i++) WORD[++WORDS] = words[i]
        return
    }
    for (done = ""; match(word, /\$\$|\$[{][A-Za-z0-9_]+[}]/); word = substr(word, RSTART + RLENGTH))
        done = done substr(word, 1, RSTART - 1) "" (RLENGTH == 2 ? "$" : variable(substr(word, RSTART + 2, RLENGTH - 3)))
    WORD[++WORDS] = done word
}
# Unit and environment files stay on the host. Only the command line that they add up to is sent.
function send_unit(unit, component, pid,   n, i, words, prefix, program, lines, name, record) {
    record = "unit" field(component) field(unit) field(FRAGMENT[unit])
    ROOT = READER = ""; CWD = "/"; UNSURE = MOUNTED = 0
    if (!IS_ROOT || !read_unit(unit)) {
        if (pid || unit == component ".service") print record field("unreadable")
        return
    }
    n = COUNT["ExecStart"] == 1 ? split_words(SETTING["ExecStart", 1], words, 1) : 0
    program = n ? specifiers(words[1], unit) : ""
    match(program, /^[-@:+!]*/); prefix = substr(program, 1, RLENGTH); program = substr(program, RLENGTH + 1)
    if (!pid && base(program) != component && unit != component ".service") return
    if (component == "kubelet") KUBELET_UNIT[unit] = 1
    if (program !~ /\// && run("command -v " quoted(program), lines)) program = lines[1]
    if (base(program) != component || COUNT["RootDirectory"] || COUNT["RootImage"] ||
        (locate(program) ~ /^(ok|large)$/ && run("exec head -c 2 " quoted(REAL), lines) && lines[1] == "#!")) {
        print record field("wrapper")
        return
    }
    print record field("ok")
    if (pid && run("[ " quoted(program) " -ef " PROC "/" pid "/exe ] && echo", lines)) print "fact" field("same-binary") field(1)
    if (!unit_environment(unit)) return
    if (KUBEADM) print "fact" field("installer") field("kubeadm")
    else if (variable("KUBELET_ARGS") ~ /\/etc\/kubernetes\/kubelet-config\.yaml/ && ("KUBELET_HOSTNAME" in ENV) && KUBESPRAY)
        print "fact" field("installer") field("kubespray")
    WORDS = 1; WORD[1] = program; VARIABLES = 0
    for (i = prefix ~ /@/ ? 3 : 2; i <= n; i++) {
        if (prefix ~ /:/) WORD[++WORDS] = specifiers(words[i], unit); else expand_word(specifiers(words[i], unit))
    }
    if (COUNT["WorkingDirectory"]) { CWD = specifiers(SETTING["WorkingDirectory", COUNT["WorkingDirectory"]], unit); sub(/^-/, "", CWD) }
    if (UNSURE) { print "fact" field("unsure") field(1); return }
    for (name in ENV) VARIABLE[++VARIABLES] = name "=" ENV[name]
    READER = unit_reader(unit, pid)
    put_command(component); send_files(component, 0)
}
