#!/bin/sh
# cprec's reader of Kubernetes audit logs: prints who wrote what, and no request's or reply's body. It writes nothing.
#
# Installed as /usr/local/libexec/cprec-audit, it takes no arguments, and reads only the logs that are listed in
# /etc/cprec/audit-logs, with their rotations. So it is safe to grant through sudo.
#
# The request is lines, on stdin when installed, and otherwise one to an argument:
#   PATH
#   BYTES EVENTS SECONDS HEAD_LINES     how much to read at most
#   PLURAL...                           of the kinds that are recorded
#   HEAD OFFSET SIZE                    for each file that was read before
# remote.py describes the reply. In awk, names in capitals are global, and parameters after a wide gap are local.

PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/run/current-system/sw/bin
LC_ALL=C
export PATH LC_ALL
list=/etc/cprec/audit-logs

# shellcheck disable=SC2016
program='
function quoted(s) { gsub(/\047/, "\047\"\047\"\047", s); return "\047" s "\047" }
function answer(command,   line) { line = ""; command | getline line; close(command); return line }
function whole(number) { return sprintf("%.0f", number) }
function remark(name) { print "remark\t" name }
function is_event(line) { return substr(line, 1, 1) == "{" && substr(line, length(line)) == "}" && index(line, "\"stage\"") }

# The wanted values of a line of JSON, into FOUND. Bytes 1 and 2 stand for an escaped backslash and quote.
function parse(line,   n, i, parts, between, depth, place, place_of) {
    split("", FOUND); depth = 0; place = ""
    gsub(/\\\\/, "\001", line); gsub(/\\"/, "\002", line); gsub(/\t/, " ", line)
    n = split(line, parts, "\"")
    for (i = 1; i <= n; i += 2) {
        between = parts[i]
        if (place == ".responseStatus.code" && match(between, /^ *: *[0-9]+/))
            FOUND[place] = "\t" (substr(between, index(between, ":") + 1) + 0)
        while (match(between, /[{}]/)) {
            if (substr(between, RSTART, 1) == "{") place_of[++depth] = place
            else { place = place_of[depth]; if (--depth < 1 && i < n) return 0 }
            between = substr(between, RSTART + 1)
        }
        if (i == n) break
        if (parts[i + 2] ~ /^ *:/) place = place_of[depth] "." (parts[i + 1] ~ /^[A-Za-z]+$/ ? parts[i + 1] : "-")
        else if (place in WANTED) FOUND[place] = FOUND[place] "\t" parts[i + 1]
    }
    return n % 2 == 1 && depth == 0
}
function take(line,   place) {
    sub(/\r$/, "", line)
    if (!is_event(line)) { SKIPPED++; return }
    if (line !~ /"verb": ?"(create|update|patch|delete|deletecollection)"/ || line !~ RESOURCE) return
    if (!parse(line)) { SKIPPED++; return }
    if (FOUND[".verb"] !~ /^\t(create|update|patch|delete|deletecollection)$/) return
    if (FOUND[".objectRef.subresource"] == "\tstatus" || FOUND[".stage"] == "\tRequestReceived") return
    EVENTS--
    print "event"
    for (place in FOUND) if (FOUND[place] != "") { print place FOUND[place]; OUTPUT -= length(place FOUND[place]) + 1 }
}
function spent() {
    if (BYTES < NEXT_LOOK) { NEXT_LOOK = BYTES - 8000000; LATE = answer("date +%s") + 0 >= UNTIL }
    return BYTES <= 0 || EVENTS <= 0 || OUTPUT <= 0 || LATE
}

# The content from an offset on. Its last line is what follows the last newline, then byte 2 if the file is damaged,
# and byte 1. The zeros of a hole become empty lines.
function content(file, offset,   from) {
    from = "tail -c +" whole(offset + 1)
    if (file ~ /\.gz$/) from = "{ gzip -dc || printf \047\\002\047; } <" quoted(file) " | " from
    else from = from " <" quoted(file)
    return "exec 2>/dev/null; { " from "; printf \047\\001\\n\047; } | tr "
}
function head_of(file, live,   command, line, lines, head) {
    command = content(file, 0) "-d \047\\000\\r\047"; head = ""; lines = 0
    while (head == "" && lines < HEAD_LINES && (command | getline line) > 0 && line !~ /\001$/) {
        lines += line != ""
        if (is_event(line) && parse(line)) head = "h" FOUND[".stageTimestamp"] FOUND[".stage"] FOUND[".auditID"]
    }
    close(command)
    if (head == "" && lines && live) remark("foreign")
    HAS_CONTENT = lines || line != "\001"
    gsub(/[^A-Za-z0-9]/, "", head)
    return substr(head, 1, 56)
}
# Returns how it ended, with the offset in OFFSET. It starts a byte early, to see that a line still ends there.
function read_lines(file, live,   command, line, held, ending) {
    command = content(file, OFFSET ? OFFSET - 1 : 0) "\047\\000\047 \047\\n\047"; ending = ""
    if (OFFSET && ((command | getline line) <= 0 || line != "")) ending = "shrunk"
    else if ((command | getline held) <= 0) ending = "unreadable"
    while (ending == "" && (command | getline line) > 0) {
        OFFSET += length(held) + 1; BYTES -= length(held) + 1
        if (held != "") take(held)
        held = line
        if (spent() && held != "\001") ending = "behind"
    }
    close(command)
    if (ending == "" && held !~ /\001$/) ending = "unreadable"
    if (ending == "" && held ~ /\002\001$/) ending = "damaged"
    if (ending == "" && held != "\001" && !live) SKIPPED++
    return ending
}
# A rotation that has no first event to be known by is told once, unless it is still being compressed.
function unusable(file, size) {
    if (sub(/\.gz$/, "", file) && answer("[ -e " quoted(file) " ] && echo there") != "") return
    if (!(("unusable" size) in SIZE_OF)) remark("damaged")
    print "mark\tunusable" size "\t0\t" size
}
function read_file(file, live,   name, size, head, ending) {
    name = quoted(file)
    size = answer("exec 2>/dev/null; if [ -f " name " ] && [ -r " name " ]" (LIST == "" ? "" : " && [ ! -L " name " ]") \
        "; then stat -L -c %s " name "; elif [ ! -e " name " ]; then echo missing; fi")
    if (size !~ /^[0-9]+$/) { remark(size == "" ? "unreadable" : live ? "missing" : "moved"); return }
    head = head_of(file, live)
    if (head == "" && !live && HAS_CONTENT && size + 0) unusable(file, size)
    if (head == "" || (head in SEEN)) return
    OFFSET = OFFSET_OF[head] + 0; ending = ""
    if (live || SIZE_OF[head] != size) {
        ending = spent() ? "behind" : read_lines(file, live)
        # Events from another file do no harm, but an offset in one would.
        if (ending != "behind" || OFFSET != OFFSET_OF[head] + 0) if (head_of(file, 0) != head) { remark("moved"); return }
    }
    if (ending != "") remark(ending)
    if (ending == "shrunk") OFFSET = 0
    SEEN[head] = 1
    print "mark\t" head "\t" whole(OFFSET) "\t" (live || (ending != "" && ending != "damaged") ? -1 : size)
}
function is_rotation(name, base,   stem, suffix) {
    sub(/\.gz$/, "", name)
    if (index(name, base) == 1 && substr(name, length(base) + 1) ~ /^[.-][0-9][0-9_-]*$/) return 1
    stem = base; sub(/\.[^.]*$/, "", stem); suffix = substr(base, length(stem) + 1)
    if (index(name, stem) != 1 || substr(name, length(name) - length(suffix) + 1) != suffix) return 0
    return substr(name, length(stem) + 1, length(name) - length(base)) ~ /^-[0-9-]+T[0-9.-]+$/
}
function read_log(path,   folder, base, command, name, n, i, names, packed) {
    folder = base = path; sub(/[^\/]*$/, "", folder); sub(/.*\//, "", base)
    if (LIST != "" && !(is_roots(LIST) && is_listed(path))) { print "refused\tunlisted"; return }
    if (LIST != "" && !is_roots(folder)) { print "refused\tnot-root"; return }
    read_file(path, 1)
    command = "exec 2>/dev/null; ls -A " quoted(folder) " || ls -d " quoted(folder) " 2>&1 | grep -q \"No such\" || echo /"
    while ((command | getline name) > 0) {
        if (name == "/") remark("unreadable")
        else if (is_rotation(name, base)) names[++n] = name
    }
    close(command)
    for (packed = 0; packed < 2; packed++)
        for (i = 1; i <= n; i++) if ((names[i] ~ /\.gz$/) == packed) read_file(folder names[i], 0)
}
function is_roots(path) { return answer("stat -L -c \047%u %A\047 " quoted(path) " 2>/dev/null") ~ /^0 .....-..-.$/ }
function is_listed(path,   line) {
    while ((getline line < LIST) > 0) if (line == path) return 1
    return 0
}

NR == 1 { LOG = $0 }
NR == 2 { BYTES = NEXT_LOOK = $1 + 0; EVENTS = $2 + 0; UNTIL = answer("date +%s") + $3; HEAD_LINES = $4 + 0 }
NR == 3 { gsub(/[^a-z0-9 -]/, ""); gsub(/ +/, "|"); RESOURCE = "\"resource\": ?\"(" $0 ")\"" }
NR > 3 { OFFSET_OF[$1] = $2 + 0; SIZE_OF[$1] = $3 "" }
END {
    LIST = ENVIRON["list"]; OUTPUT = 16000000
    n = split("auditID stage stageTimestamp requestReceivedTimestamp requestURI verb userAgent sourceIPs " \
        "user.username user.groups impersonatedUser.username objectRef.apiGroup objectRef.resource " \
        "objectRef.subresource objectRef.namespace objectRef.name requestObject.kind requestObject.dryRun " \
        "requestObject.metadata.generateName responseObject.metadata.name", places, " ")
    while (n) WANTED["." places[n--]] = 1
    if (LOG ~ /^\//) read_log(LOG)
    print "cprec-end\t" (SKIPPED + 0)
}
'

run() { env -i PATH="$PATH" LC_ALL=C list="$list" awk "$program"; }

main() {
    cd / || return
    printf '\ncprec-audit\t1\n'
    for tool in awk date env grep gzip ls stat tail tr; do
        command -v $tool >/dev/null 2>&1 || { printf 'lacks\t%s\n' $tool; return 0; }
    done
    if [ -n "$list" ]; then run; else printf '%s\n' "$@" | run; fi
}

main "$@"
