# The script as a host keeps it, for a user who may run nothing else as root.

function only_root_can_change(path) { return locate(path) == "ok" && GUARDED && !others_can_write(REAL) }
# Its caller has no say in the patch folders: they are those that root has listed.
function send_listed_patches(   list, state, n, i, folders) {
    ROOT = READER = ""; CWD = "/"; list = ENVIRON["patch_list"]; n = 0
    if (!only_root_can_change(ENVIRON["self"])) print "exposed"
    state = locate(list)
    if (state == "ok") state = only_root_can_change(list) ? load(list) : "not-root"
    print "patch-list" field(list) field(state)
    if (state == "ok") for (i = 1; i <= LINES; i++) if (trim(LINE[i]) ~ /^\//) folders[++n] = trim(LINE[i])
    for (i = 1; i <= n; i++) send_patches(folders[i])
}
