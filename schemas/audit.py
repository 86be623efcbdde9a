"""Who wrote what, as logs tell it; and the config's `audit` block, without which no log is read."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Text = Annotated[str, Meta(min_length=1)]
Verb = Literal["create", "update", "patch", "delete", "deletecollection"]


class Audit(Struct, frozen=True, omit_defaults=True, kw_only=True):
    files: tuple[Text, ...] = ()  # Kubernetes audit logs on this host, with their rotations
    ssh: tuple[Text, ...] = ()  # the same, on each control-plane host
    cloudwatch: bool = False  # EKS: the Kubernetes audit log
    cloudtrail: bool = False  # EKS: calls of its own API
    cloud_logging: bool = False  # GKE: both
    activity_log: bool = False  # AKS: calls of its own API


class Write(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A write that succeeded. Only its metadata: never a request's or a reply's body."""

    id: str  # the log's own, so that one which is read twice is kept once
    at: int  # milliseconds since 1970, by the log's clock
    subject: str  # ends in `*` where the log does not give the whole name
    verb: Verb
    actor: str  # who authenticated
    groups: tuple[str, ...] = ()
    acting_as: str | None = None  # whom the actor impersonated, or the role that it had assumed
    operation: str | None = None  # a provider's name for the call
    address: str | None = None
    agent: str | None = None
