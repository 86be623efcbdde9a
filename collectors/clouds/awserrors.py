"""What botocore's errors mean. AWS's own words are never passed on: they hold session names and request IDs."""

import re
from typing import Any

from botocore import exceptions
from botocore.parsers import ResponseParserError

from collectors.clouds.api import Gone
from collectors.clouds.eks.operations import NoAccessEntries, NotOffered
from collectors.clouds.pacing import Transient
from collectors.deadline import Deadline
from schemas.errors import SourceError

ERRORS = (exceptions.BotoCoreError, exceptions.ClientError, ResponseParserError)
BAD_CREDENTIALS = {
    "AuthFailure",
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidAccessKeyId",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "InvalidToken",
    "RequestExpired",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
}
_GONE = {
    "ResourceNotFoundException",
    "NoSuchBucket",
    "NoSuchKey",
    "InvalidLaunchTemplateId.NotFound",
    "InvalidLaunchTemplateId.VersionNotFound",
}
_DENIED = {"AccessDenied", "AccessDeniedException", "UnauthorizedOperation"}
_THROTTLED = {"RequestLimitExceeded", "SlowDown", "Throttling", "ThrottlingException", "TooManyRequestsException"}
# The first comes as an AccessDeniedException, although no permission would help.
_NOT_OFFERED = re.compile(r"Unable to determine service/operation name|not (supported|available) in this region", re.I)
_BLOCKERS = ("service control policy", "permissions boundary", "VPC endpoint policy", "explicit deny")
_LOG_IN = "Log in again with `aws sso login`."
_OF_THE_SDK: tuple[tuple[Any, type[SourceError], str], ...] = (
    (exceptions.SSLError, SourceError, "AWS's certificate is not trusted. Behind a proxy, set AWS_CA_BUNDLE."),
    (exceptions.ProxyConnectionError, Transient, "the proxy cannot be reached. Check HTTPS_PROXY."),
    (exceptions.ConnectionError, Transient, "AWS cannot be reached. Check the network, `region` and `endpoint`."),
    (exceptions.HTTPClientError, Transient, "the connection broke. Check the network and any proxy."),
    (exceptions.IncompleteReadError, Transient, "the reply was cut off. Check the network and any proxy."),
    (ResponseParserError, SourceError, "the reply is not AWS's. Check `endpoint` and any proxy."),
    (exceptions.NoCredentialsError, SourceError, "no AWS credentials were found. Set `profile`, or AWS_PROFILE."),
    (exceptions.ProfileNotFound, SourceError, "the AWS profile does not exist. Correct `profile`, or AWS_PROFILE."),
    (exceptions.SSOError, SourceError, f"the AWS session has ended. {_LOG_IN}"),
    (exceptions.TokenRetrievalError, SourceError, f"the AWS session has ended. {_LOG_IN}"),
    (exceptions.InvalidRegionError, SourceError, "`region` is not the name of one. Write it like eu-west-1."),
    (exceptions.ParamValidationError, SourceError, "a name or ARN is malformed. Correct it in the config."),
)


def explained(error: Exception, deadline: Deadline, permission: str, doing: str) -> SourceError:
    if isinstance(error, exceptions.ClientError):
        # A profile's own role is assumed in the middle of another call.
        assuming = error.operation_name.startswith("AssumeRole")
        return _refusal(error.response, f"sts:{error.operation_name}" if assuming else permission, doing)
    if isinstance(error, exceptions.ReadTimeoutError):
        return deadline.missed(doing)
    for kind, raised, words in _OF_THE_SDK:
        if isinstance(error, kind):
            return raised(f"{doing} failed: {words}")
    return SourceError(f"{doing} failed ({type(error).__name__}). Check the profile: `aws sts get-caller-identity`.")


def _refusal(response: dict[str, Any], permission: str, doing: str) -> SourceError:
    code, message = (str(response.get("Error", {}).get(key) or "") for key in ("Code", "Message"))
    metadata = response.get("ResponseMetadata", {})
    status = metadata.get("HTTPStatusCode", 0)
    if code == "UnknownOperationException" or (status < 500 and _NOT_OFFERED.search(message)):
        return NotOffered(f"AWS does not offer {permission} in this region.")
    if code == "InvalidRequestException" and "authentication mode must be set to one of" in message:
        return NoAccessEntries(f"{doing} failed: the cluster is in CONFIG_MAP mode.")
    if code in _GONE:
        return Gone(f"{doing} failed: AWS says that it does not exist.")
    if code in _DENIED:
        blocker = next((f", and check the {name} that blocks it" for name in _BLOCKERS if name in message), "")
        return SourceError(f"{doing} was denied. Grant {permission}{blocker}.", "denied")
    if code in BAD_CREDENTIALS:
        return SourceError(f"{doing} failed: AWS refused the credentials ({code}). Renew them, and check the clock.")
    if code in _THROTTLED or status == 429:
        after = metadata.get("HTTPHeaders", {}).get("retry-after", "")
        told = f"{doing} was throttled by AWS until time ran out. Raise `timeout`, or record less often."
        return Transient(told, throttled=True, retry_after=after)
    if status >= 500:
        return Transient(f"{doing} failed with HTTP {status}. If that lasts, check AWS's health and any proxy.")
    if re.fullmatch(r"[A-Za-z][\w.]{0,79}", code):
        return SourceError(f"{doing} failed: AWS answered {code}. Try {permission} with the AWS CLI to see why.")
    return SourceError(f"{doing} failed with an HTTP {status} that is not AWS's. Check `endpoint` and any proxy.")
