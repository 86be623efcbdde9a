"""boto3 clients that can only read. Each is kept for the process, and shared by all the clusters of an account."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import boto3
import botocore.session
from botocore.config import Config
from botocore.credentials import DeferredRefreshableCredentials
from botocore.exceptions import NoCredentialsError
from botocore.loaders import create_loader

from collectors.clouds.awserrors import BAD_CREDENTIALS, ERRORS, explained
from collectors.clouds.eks.operations import LOG_OPERATIONS, OPERATIONS
from collectors.clouds.pacing import retried
from collectors.deadline import Deadline
from schemas.errors import SourceError

T = TypeVar("T")
RAW = "RawBody"  # the one member of an EKS reply
_ALLOWED = {(operation.service, name) for name, operation in OPERATIONS.items()} | {
    *((operation.service, name) for name, operation in LOG_OPERATIONS.items()),
    ("s3", "GetObject"),
    ("sts", "AssumeRole"),
    ("sts", "GetCallerIdentity"),
}
_CONNECT_SECONDS, _SECONDS_WITHOUT_DEADLINE = 5, 30
_CONNECTIONS = 32
_MODELS = create_loader()  # a session would load its own, and EC2's takes 16 MiB
_building = threading.Lock()  # so that threads which start together do not each load a model
_deadline: ContextVar[Deadline] = ContextVar("deadline")


class _Who(NamedTuple):
    region: str | None
    profile: str | None
    role_arn: str | None
    endpoint: str | None


class _Login:
    """One identity's credentials and clients. They are looked up again after AWS has refused them."""

    def __init__(self, who: _Who) -> None:
        self._who, self._lock = who, threading.Lock()
        self._session: Any = None
        self._clients: dict[str, Any] = {}

    def client(self, service: str) -> Any:
        with self._lock:
            if service not in self._clients:
                self._session = self._session or _session(self._who)
                with _building:
                    self._clients[service] = _guarded(self._session, service, self._who.endpoint)
                self._clients[service].meta.events.register("after-call", self._forget_if_refused)
            return self._clients[service]

    def _forget_if_refused(self, parsed: dict[str, Any], **_: object) -> None:
        if parsed.get("Error", {}).get("Code") in BAD_CREDENTIALS:
            with self._lock:
                self._session, self._clients = None, {}


_logins: dict[_Who, _Login] = {}


def client(service: str, *, region: str | None, profile: str | None, role_arn: str | None, endpoint: str | None) -> Any:
    """Ask for it at each use, within `attempt`: that is how replaced credentials are found. Raises SourceError."""
    who = _Who(region, profile, role_arn, endpoint)
    login = _logins.setdefault(who, _Login(who))
    return _once(lambda: login.client(service), _current(), "sts:AssumeRole", "signing in to AWS")


def attempt(call: Callable[[], T], deadline: Deadline, *, permission: str, doing: str) -> T:
    """One SDK call, tried again while that is worth it. `doing` is such as "listing the add-ons"."""
    outer = _deadline.set(deadline)
    try:
        return retried(lambda: _once(call, deadline, permission, doing), deadline)
    finally:
        _deadline.reset(outer)


def _once(call: Callable[[], T], deadline: Deadline, permission: str, doing: str) -> T:
    deadline.left(doing)
    try:
        return call()
    except ERRORS as error:
        raise explained(error, deadline, permission, doing) from None


def _current() -> Deadline:
    return _deadline.get(None) or Deadline(_SECONDS_WITHOUT_DEADLINE)


def _session(who: _Who) -> Any:
    core = botocore.session.Session()
    session = boto3.Session(botocore_session=core, profile_name=who.profile, region_name=who.region)
    core.register_component("data_loader", _MODELS)
    if who.role_arn:
        assumed = DeferredRefreshableCredentials(partial(_assume, who), "assume-role")
        core.register_component("credential_provider", SimpleNamespace(load_credentials=lambda: assumed))
    if session.get_credentials() is None:  # a client that is made without any never looks for them again
        raise NoCredentialsError
    return session


def _assume(who: _Who) -> dict[str, str]:
    sts = client("sts", region=who.region, profile=who.profile, role_arn=None, endpoint=who.endpoint)
    call = partial(sts.assume_role, RoleArn=who.role_arn, RoleSessionName="cprec")
    doing = f"assuming the role {who.role_arn}"
    try:
        given = _once(call, _current(), "sts:AssumeRole, on both sides", doing)["Credentials"]
        return {
            "access_key": given["AccessKeyId"],
            "secret_key": given["SecretAccessKey"],
            "token": given["SessionToken"],
            "expiry_time": given["Expiration"].isoformat(),
        }
    except KeyError:
        raise SourceError(f"{doing} failed: the reply is not AWS's. Check `endpoint` and any proxy.") from None


def _guarded(session: Any, service: str, endpoint: str | None) -> Any:
    config = Config(
        connect_timeout=_CONNECT_SECONDS,
        retries={"mode": "standard", "total_max_attempts": 1},
        max_pool_connections=_CONNECTIONS,
        proxies={} if (endpoint or "").startswith("http:") else None,  # plain HTTP must not leave this host
        user_agent_extra="cprec",
    )
    made = session.client(service, endpoint_url=endpoint, config=config)
    made.meta.events.register_first("provide-client-params", partial(_admit, service))
    made.meta.events.register("before-parse.eks", _keep_raw)
    return made


def _admit(service: str, model: Any, context: dict[str, Any], **_: object) -> None:
    """By name and not by verb, since some reads are POSTs."""
    if (service, model.name) not in _ALLOWED:
        raise SourceError(f"{service}:{model.name} is not one of the recorder's reads, and was not sent.")
    context["read_timeout"] = _current().left("waiting for AWS")


def _keep_raw(response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: object) -> None:
    """The SDK's parser would drop the fields that it does not know, and take a proxy's page for an empty reply."""
    if response_dict["status_code"] < 300:
        customized_response_dict[RAW], response_dict["body"] = response_dict["body"], b"{}"
