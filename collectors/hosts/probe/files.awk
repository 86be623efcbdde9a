# Files.
# Paths are resolved here, a step at a time, because the kernel would follow an absolute link under
# /proc/PID/root out of the container. ROOT and CWD are those of the process whose paths are being followed.

function learn(paths,   n, i, lines, f, name) {
    n = run("exec stat -c \047%A %u %g %s %Y %Z %h %n\047 -- /" paths, lines)
    if (!n) { print "lacks" field("a stat command that takes -c"); exit 1 }
    for (i = 1; i <= n; i++) {
        split(lines[i], f, " "); name = substr(lines[i], index(lines[i], "/"))
        MODE[name] = f[1]; OWNER[name] = f[2] + 0; GROUP[name] = f[3] + 0; SIZE[name] = f[4] + 0
        VETTED[name] = f[1] " " f[2] " " f[3]
        # Replacing a file that is mounted by itself unlinks the old one, which does not change its content.
        MTIME[name] = f[5]; CTIME[name] = f[7] + 0 ? f[6] : f[5]
    }
}
# The steps of a path that are not yet known, as arguments for learn().
function unknown_steps(path,   n, i, steps, at, all) {
    if (path !~ /^\//) path = CWD "/" path
    if (path ~ /[\001-\037]/) return ""
    n = split(path, steps, "/"); at = ROOT; all = ""
    for (i = 1; i <= n && steps[i] != ".."; i++) {
        if (steps[i] == "" || steps[i] == ".") continue
        at = at "/" steps[i]
        if (!(at in MODE)) { MODE[at] = ""; all = all " " quoted(at) }
    }
    return all
}
function prefetch(prefix, names, n,   i, all) {
    all = ""
    for (i = 1; i <= n; i++) {
        all = all unknown_steps(prefix names[i])
        if (length(all) > 60000 || (i == n && all != "")) { learn(all); all = "" }
    }
}
# Sets REAL, its path INSIDE the root, its times (those of a newer link on the way count), whether only root can
# redirect the path (GUARDED), and whether modes let WHO chose the path follow it (PERMITTED).
# A file that stays UNOPENED need only be within WHO's reach.
function locate(path, unopened,   at, step, links, lines, steps, place) {
    if (path !~ /^\//) path = CWD "/" path
    at = ""; links = 0; CHANGED = MODIFIED = 0; GUARDED = PERMITTED = 1; WHO = READER
    while (match(path, /[^\/]+/)) {
        if (path ~ /[\001-\037]/) return "unreadable"
        step = substr(path, RSTART, RLENGTH); path = substr(path, RSTART + RLENGTH)
        if (step == "..") sub(/\/[^\/]*$/, "", at)
        if (step == "." || step == "..") continue
        place = ROOT at "/" step
        if (!(place in MODE) && (steps = unknown_steps(at "/" step path)) != "") learn(steps)
        if (MODE[place] == "" && !PERMITTED) return "forbidden"
        if (MODE[place] == "") return IS_ROOT || run("[ -x " quoted(ROOT at "/") " ] && echo", lines) ? "missing" : "unreadable"
        if (!is_root(OWNER[place]) || (MODE[place] ~ /^d.*[^t]$/ && others_can_write(place))) GUARDED = 0
        if (MODE[place] ~ /^d/ && !mode_permits(WHO, place, "x")) PERMITTED = 0
        if (MODE[place] !~ /^l/) { at = at "/" step; continue }
        WHO = link_reader(WHO, place)
        if (++links > 20 || run("exec readlink " quoted(place), lines) != 1) return "unreadable"
        if (MTIME[place] + 0 > MODIFIED + 0) CHANGED = MODIFIED = MTIME[place]
        if (lines[1] ~ /^\//) at = ""
        path = lines[1] "/" path
    }
    REAL = ROOT at; INSIDE = at
    if (at == "") return "irregular"
    if (!unopened && !mode_permits(WHO, REAL, "r")) PERMITTED = 0
    if (!PERMITTED && !run(as_reader("[ -" (unopened ? "e" : "r") " \"$2\" ] && echo"), lines)) return "forbidden"
    if (CTIME[REAL] + 0 > CHANGED + 0) CHANGED = CTIME[REAL]
    if (MTIME[REAL] + 0 > MODIFIED + 0) MODIFIED = MTIME[REAL]
    return MODE[REAL] ~ /^d/ ? "folder" : MODE[REAL] !~ /^-/ ? "irregular" : SIZE[REAL] > 1048576 ? "large" : "ok"
}
function load_vetted(   n, i) {
    n = run(reading("head -c 1048576") " && echo && echo read", LINE)
    if (!n || LINE[n--] != "read") return "unreadable"
    LINES = LINE[n] == "" ? n - 1 : n
    for (i = 1; i <= LINES; i++) sub(/\r$/, "", LINE[i])
    return "ok"
}
function load(path,   state, line, status) {
    LINES = 0
    if ((state = locate(path)) != "ok" || !SIZE[REAL]) return state
    if (may_change()) return load_vetted()
    while ((status = (getline line < REAL)) > 0) { sub(/\r$/, "", line); LINE[++LINES] = line }
    close(REAL)
    return status < 0 ? "unreadable" : "ok"
}
function load_yaml(path, strict,   state, row) {
    split("", VALUE)
    if ((state = load(path)) != "ok" || !(row = yaml(strict))) return state
    split("", VALUE)
    return "syntax " row
}
# The names in the folder that locate() found, in order; -1 when it cannot be listed.
function entries(names,   n, i, found, count) {
    n = run_list("{ cd " quoted(REAL) " && [ -r . ] && for f in * .[!.]* ..?*; do " \
        "if [ -e \"$f\" ] || [ -h \"$f\" ]; then printf \047%s\\000\047 \"$f\"; fi; done && echo; } |", found)
    if (!n || found[n] != "\n" || n > 2000) return -1
    split("", names)
    for (i = 1; i < n; i++) names[i] = found[i]
    return n - 1
}
function certificates(   i, block, all, line) {
    all = block = ""
    for (i = 1; i <= LINES; i++) {
        line = trim(LINE[i])
        if (line == "-----BEGIN CERTIFICATE-----") block = line "\n"
        else if (block == "") continue
        else if (line == "-----END CERTIFICATE-----") { all = all block line "\n"; block = "" }
        else block = line ~ /^[A-Za-z0-9+\/=]*$/ ? block line "\n" : ""
    }
    return all
}
# In a manifest, a path is one in the container, and MOUNT says where the host keeps it.
function on_host(path,   point, best) {
    if (!MOUNTED) return path
    if (path !~ /^\//) path = CWD "/" path
    gsub(/\/\/+/, "/", path); best = "none"
    for (point in MOUNT)
        if (index(path "/", point "/") == 1 && (best == "none" || length(point) > length(best))) best = point
    return best == "none" || MOUNT[best] == "" ? "" : MOUNT[best] substr(path, length(best) + 1)
}
function put_file(record, path, state, text) {
    if (text != "" && !(text in TEXT_NUMBER)) {
        TEXT_NUMBER[text] = ++TEXTS; print "text" field(TEXTS); put_text(text)
    }
    print record field(path) field(state) field(CHANGED) field(MODIFIED) field(text == "" ? "" : TEXT_NUMBER[text])
}
function prefetch_digests(paths, kinds, n,   i, all, lines) {
    all = ""
    for (i = 1; i <= n; i++)
        if (kinds[i] == "secret" && locate(paths[i]) == "ok" && SIZE[REAL] && !may_change()) all = all " " quoted(REAL)
    n = all == "" ? 0 : run("exec " DIGEST all, lines)
    for (i = 1; i <= n; i++) DIGEST_OF[substr(lines[i], 67)] = substr(lines[i], 1, 64)
}
function send(kind, path,   state, text, lines, source, n, plugins, logged) {
    text = ""; source = on_host(path)
    if (source == "") { state = "unmounted"; split("", VALUE) }
    else if (kind == "secret") {
        if ((state = locate(source)) == "ok" && !log_may_name(kind)) state = "unproven"
        if (state == "ok" && (REAL in DIGEST_OF)) text = DIGEST_OF[REAL]
        else if (state == "ok" && run(SIZE[REAL] ? reading(DIGEST) : DIGEST " </dev/null", lines))
            text = substr(lines[1], 1, 64)
        else if (state == "ok") state = "unreadable"
    }
    else if (kind == "certificate") { if ((state = load(source)) == "ok") text = certificates() }
    else if ((state = load_yaml(source, kind == "encryption")) == "ok") {
        if (log_may_name(kind)) text = scrubbed_yaml(); else { state = "unproven"; split("", VALUE) }
    }
    put_file("file" field(kind), path, state, text)
    if (kind != "admission") return state
    for (n = 0; n < 100; n++) plugins[n] = value("1.plugins." n ".path")
    logged = LOGGED; LOGGED = ""  # these paths are the file's, not a log's
    for (n = 0; n < 100; n++) if (plugins[n] != "") send("config", beside(path, plugins[n]))
    LOGGED = logged
    return state
}
