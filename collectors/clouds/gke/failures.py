"""Why a request to GKE failed, in words that are the same each time."""

from http.client import responses
from typing import NamedTuple

from requests import Response

from collectors.clouds.api import Gone
from collectors.clouds.pacing import Transient
from collectors.kubernetes.failures import of_connection, unverified
from schemas.errors import SourceError
from schemas.records import Json

CHECK_THE_WAY = "Check `endpoint`, and any proxy or login gateway in between."
_THROTTLED = {"RATE_LIMIT_EXCEEDED", "rateLimitExceeded", "userRateLimitExceeded"}
# Refusals that granting the permission would not end.
_REFUSALS = {
    "SERVICE_DISABLED": "the {api} API is off in the project, or in the credentials' quota project. Enable {host}.",
    "ACCESS_TOKEN_SCOPE_INSUFFICIENT": "the token lacks the cloud-platform scope. Give it, or the VM, that scope.",
    "USER_PROJECT_DENIED": "the credentials may not use their quota project. Grant serviceusage.services.use on it.",
    "SECURITY_POLICY_VIOLATED": "VPC Service Controls stopped the request. Allow it in the perimeter.",
    "BILLING_DISABLED": "the project has no billing account. Link one.",
    "CONSUMER_INVALID": "the project does not exist, or was deleted. Check `project`.",
}


class Service(NamedTuple):
    name: str
    api: str
    host: str
    role: str  # the file in systemd/ that grants its permissions


GKE = Service("GKE", "Kubernetes Engine", "container.googleapis.com", "gke-role.yaml")
LOGGING = Service("Cloud Logging", "Cloud Logging", "logging.googleapis.com", "gke-audit-role.yaml")


def of_reply(response: Response, what: str, permission: str, advice: str, service: Service = GKE) -> SourceError:
    """`what` was being read, and `advice` is what to do about credentials that are refused."""
    code, error = response.status_code, _error_in(response)
    reasons = _reasons(error)
    answer = f"{service.name} answered HTTP {code} {responses.get(code, '')}".rstrip() + f" for {what}"
    if code == 429 or (code == 403 and reasons & _THROTTLED):
        wait = response.headers.get("Retry-After", "")
        problem = f"{service.name} kept throttling the reads of {what}. Raise the project's quota, or `timeout`."
        return Transient(problem, throttled=True, retry_after=wait)
    if code >= 500:
        return Transient(f"{answer}. Try again later.")
    if code < 400:
        problem = "redirects are not followed" if code >= 300 else f"the reply is not {service.name}'s data"
        return SourceError(f"{answer}, but {problem}. {CHECK_THE_WAY}")
    if not error:
        return SourceError(f"{answer}, without an error of Google's. {CHECK_THE_WAY}")
    if code == 401:
        return SourceError(f"{answer}: the credentials have expired or are not valid. {advice}")
    if code == 403:
        missing = f"the permission {permission} is missing. Grant it on the project, as systemd/{service.role} does."
        cause = next(
            (text.format(**service._asdict()) for reason, text in _REFUSALS.items() if reason in reasons), missing
        )
        return SourceError(f"{answer}: {cause}", "denied")
    if code == 404 and error["status"] == "NOT_FOUND":
        return Gone(f"{service.name} says that {what} does not exist.")
    return SourceError(f"{answer}. Check `project`, `location` and `name`.")


def of_transport(error: Exception, host: str, service: Service = GKE) -> SourceError:
    cause = of_connection(error, "Name the authority in REQUESTS_CA_BUNDLE.", CHECK_THE_WAY)
    return (SourceError if unverified(error) else Transient)(f"cannot reach {service.name} at {host}: {cause}")


def _error_in(response: Response) -> dict[str, Json]:
    try:
        error = response.json()["error"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}
    return error if isinstance(error, dict) and "status" in error else {}


def _reasons(error: dict[str, Json]) -> set[str]:
    lists = (error[key] for key in ("details", "errors") if isinstance(error.get(key), list))
    return {str(item.get("reason")) for items in lists for item in items if isinstance(item, dict)}
