# On whose behalf a file is read.
# A user who can choose a path, by a process's arguments or by a link, gets only what that user can read anyway.
# A reader is "UID GID GROUP...", or "" for root. READER is the one whose paths are being followed.

function is_root(id) { return id + 0 == 0 || id + 0 == ROOT_UID }
function names_root(user) { return user ~ /^(root|0)?$/ }
# A setuid program runs as root under whatever name and arguments its caller gave it.
function by_root(pid,   lines) {
    if (!BY_ROOT[pid] || RUNS_AS_USER[pid]) return 0
    if (!(pid in SETUID)) SETUID[pid] = IS_ROOT && run("[ -u " PROC "/" pid "/exe ] && echo", lines)
    return !SETUID[pid]
}
function status_line(text, name) {
    return match(text, "\n" name ":[0-9\t ]*") ? substr(text, RSTART + length(name) + 2, RLENGTH - length(name) - 2) : ""
}
function process_reader(pid,   text, uid, gid) {
    if (by_root(pid)) return ""
    text = slurp(PROC "/" pid "/status")
    if (!split(status_line(text, "Uid"), uid, " ") || is_root(uid[1]) || !split(status_line(text, "Gid"), gid, " "))
        return NOBODY
    return uid[1] " " gid[1] " " trim(status_line(text, "Groups"))
}
function unit_reader(unit, pid,   user, lines) {
    if (names_root(USER[unit])) return ""
    if (pid) return process_reader(pid)
    user = " -- " quoted(USER[unit])
    return run("id -u" user " && id -G" user, lines) == 2 ? lines[1] " " lines[2] : NOBODY
}
# From a user's link on, the path is that user's choice too.
function link_reader(reader, link) {
    if (!IS_ROOT || is_root(OWNER[link]) || index(reader, OWNER[link] " ") == 1) return reader
    return reader == "" ? OWNER[link] " " GROUP[link] : NOBODY
}
function mode_permits(reader, place, letter,   n, i, ids, at) {
    if (reader == "") return 1
    n = split(reader, ids, " "); at = 8
    for (i = 2; i <= n; i++) if (ids[i] + 0 == GROUP[place]) at = 5
    if (ids[1] + 0 == OWNER[place]) at = 2
    return substr(MODE[place], letter == "r" ? at : at + 2, 1) ~ /[rxst]/
}
function others_can_write(place) {
    return MODE[place] ~ /^........w/ || (MODE[place] ~ /^.....w/ && !is_root(GROUP[place]))
}
# What modes deny, an ACL may allow, as with systemd's credentials. Only the kernel knows, so it is asked as the user.
function as_reader(script,   ids, groups) {
    split(WHO, ids, " "); groups = trim(substr(WHO, length(ids[1]) + 1)); gsub(/ +/, ",", groups)
    return "top=$(readlink " quoted(ROOT) "); cd " quoted(ROOT "/") " && " \
        (PERMITTED ? "" : "setpriv --reuid " ids[1] " --regid " ids[2] " --groups " groups " ") \
        "sh -c " quoted(script) " sh \"${top%/}\"" quoted(INSIDE) " " quoted("." INSIDE)
}
function may_change() { return IS_ROOT && (!GUARDED || WHO != "") }
# A command that gives the file that locate() found to FILTER. A user can swap it for a link in the meantime, so
# what was opened is compared with what was vetted.
function reading(filter) {
    if (!may_change()) return filter " <" quoted(REAL)
    return as_reader("exec <\"$2\" && case $(readlink /proc/self/fd/0) in \"$1\" | \"$1 (deleted)\") ;; *) exit 1;; esac && " \
        "[ \"$(stat -L -c \047%A %u %g\047 /proc/self/fd/0)\" = " quoted(VETTED[REAL]) " ] && " filter)
}
