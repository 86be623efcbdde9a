"""What else decides requests beside RBAC, as far as the record says."""

from collections.abc import Iterator
from typing import NamedTuple

from recorder.compare.views import Views
from recorder.forensics.access.remarks import Remark
from schemas.loose import strings
from schemas.records import Json

_MODES = {
    "Node": Remark("note", "not seen: the Node authorizer, which lets each kubelet reach what its own pods need."),
    "Webhook": Remark("warning", "not seen: a Webhook authorizer, which can allow more, or deny first."),
    "ABAC": Remark("warning", "not seen: the ABAC authorizer, whose policy file can allow more."),
}
_OF_PROVIDER = {
    "eks": Remark("note", "not seen: IAM, which decides who can assume a role or change access entries."),
    "gke": Remark("warning", "not seen: Google Cloud IAM, whose roles allow requests that RBAC does not."),
}
_OF_SETTING = {
    ("gke", "legacyAbac.enabled", True): "not seen: legacy ABAC, which is on and gives service accounts broad rights.",
    ("aks", "aadProfile.enableAzureRBAC", True): "not seen: Azure RBAC, whose role assignments allow more.",
    ("aks", "disableLocalAccounts", False): "not seen: who can fetch the local admin certificate from Azure.",
}
_UNRECORDED = {
    "gke": "not seen: whether legacy ABAC is on. Record the cluster with a `gke` block.",
    "aks": "not seen: Azure RBAC, admin groups and local accounts. Record the cluster with an `aks` block.",
}


class Bypass(NamedTuple):
    """A group that a setting lets do anything."""

    group: str
    subject: str
    why: str


class Authorizers:
    def __init__(self, views: Views, provider: str | None) -> None:
        self._views, self._provider = views, provider
        servers = views.subjects("running", ["kube-apiserver"])
        self._modes = {server: views.of(server).last_known("authorization-mode") for server in servers}

    def bypasses(self) -> Iterator[Bypass]:
        for server, mode in self._modes.items():
            if mode and "AlwaysAllow" in strings(mode.value):
                yield Bypass("system:authenticated", server, "its authorizers include AlwaysAllow")
                anonymous = self._views.of(server).last_known("anonymous-auth")
                if anonymous is None or anonymous.value is True:
                    yield Bypass("system:unauthenticated", server, "its authorizers include AlwaysAllow")
        if self._setting("aks", "enableRBAC") is False:
            yield Bypass("system:authenticated", "aks/cluster", "enableRBAC is off")
        for group in strings(self._setting("aks", "aadProfile.adminGroupObjectIDs")):
            yield Bypass(group, "aks/cluster", "an admin group in Entra ID, whose members are not seen")

    def remarks(self) -> Iterator[Remark]:
        yield from self._of_servers()
        for bypass in self.bypasses():
            if bypass.group == "system:authenticated":
                yield Remark("warning", f"{bypass.subject} allows everything, whatever RBAC says: {bypass.why}.")
        if self._provider in _OF_PROVIDER:
            yield _OF_PROVIDER[self._provider]
        if self._provider in _UNRECORDED and not self._views.state.slots(f"{self._provider}/cluster", "running"):
            yield Remark("warning", _UNRECORDED[self._provider])
        for (provider, setting, value), text in _OF_SETTING.items():
            if self._setting(provider, setting) is value:
                yield Remark("warning", text)

    def _of_servers(self) -> Iterator[Remark]:
        if not self._modes:
            text = "not seen: which authorizers run beside RBAC, such as Node or Webhook: the API server's flags are"
            yield Remark("note", f"{text} hidden.") if self._provider else Remark("warning", f"{text} not recorded.")
        for server, mode in self._modes.items():
            if mode is None:
                yield Remark("warning", f"not seen: the authorizers of {server}. Its config file takes `ssh` to read.")
                continue
            modes = strings(mode.value)
            yield from (_MODES[name] for name in modes if name in _MODES)
            if "RBAC" not in modes:
                yield Remark("warning", f"{server} does not use RBAC, so bindings have no effect there.")
            if mode.stale:
                yield Remark("warning", f"the authorizers of {server} were last read at @{mode.layer.read}.")

    def _setting(self, provider: str, name: str) -> Json:
        subject = f"{provider}/cluster"
        found = self._views.of(subject).get(name) if self._views.state.slots(subject, "running") else None
        return found.value if found else None
