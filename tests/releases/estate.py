"""The cluster whose record a release keeps, and the questions whose answers it keeps."""

from tests.support import rbac

HARDENED = {"profiling": "false", "tls-min-version": "VersionTLS13", "audit-log-maxage": "30"}
QUESTIONS = (
    "findings --all",
    "findings prod --at hardened",
    "status",
    "cluster list",
    "show prod kube-apiserver/cp1 --at hardened",
    "show prod RoleBinding",
    "show shop eks/cluster",
    "diff prod --from hardened",
    "diff shop",
    "history prod kube-apiserver/cp1 profiling",
    "timeline --severity low",
    "who-can prod get secrets -n shop",
    "what-can prod --user olga",
    "controls prod cis-1.2.*",
    "trends",
    "alerts list",
    "key --all",
    "verify",
    "verify bundle.zip --key recorder.pem",
)


def harden(api):
    api.set_flags("kube-apiserver", "cp1", HARDENED)
    api.apply(rbac.namespace("shop"))
    api.apply(rbac.role("shop/reader", rbac.rule("get", "secrets")))


def upgrade(api):
    api.upgrade("1.34.3")
    api.apply(rbac.binding("shop/readers", "shop/reader", "User olga"))
