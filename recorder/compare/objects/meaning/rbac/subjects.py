"""Whom a binding names."""

from typing import NamedTuple

from schemas.loose import mappings
from schemas.records import Json

_ACCOUNT = "system:serviceaccount:"


class Principal(NamedTuple):
    kind: str
    namespace: str  # of a ServiceAccount only
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


def principals(subjects: Json, namespace: str | None) -> frozenset[Principal]:
    """`namespace` is the binding's. The authorizer reads neither a subject's API group nor a user's namespace."""
    return frozenset(_principal(subject, namespace) for subject in mappings(subjects))


def _principal(subject: dict[str, Json], namespace: str | None) -> Principal:
    kind, name = str(subject.get("kind")), str(subject.get("name"))
    if kind == "ServiceAccount":
        return Principal(kind, str(subject.get("namespace") or namespace or ""), name)
    if kind == "User" and name.startswith(_ACCOUNT) and name.count(":") == 3:
        return Principal("ServiceAccount", *name.split(":")[2:])
    return Principal(kind, "", name)
