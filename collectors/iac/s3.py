"""A Terraform state in S3, which is downloaded only when its ETag has changed."""

from contextlib import closing
from typing import Any

from botocore.exceptions import ClientError

from collectors.clouds import aws
from collectors.clouds.api import Gone
from collectors.deadline import Deadline
from schemas.config import Code
from schemas.errors import SourceError
from schemas.yamltext import MAX_BYTES

_PERMISSION = "s3:GetObject on it (and kms:Decrypt, if a KMS key encrypts it)"
_CHUNK = 2**18


def fetch(code: Code, etag: str | None, deadline: Deadline) -> tuple[bytes, str | None] | None:
    """The object and its ETag; None if that is still `etag`. Raises SourceError."""
    bucket, _, key = (code.s3 or "").removeprefix("s3://").partition("/")
    doing = f"reading {code.s3}"

    def get() -> tuple[bytes, str | None] | None:
        s3 = aws.client("s3", region=code.region, profile=code.profile, role_arn=code.role_arn, endpoint=code.endpoint)
        try:
            reply = s3.get_object(Bucket=bucket, Key=key, **({"IfNoneMatch": etag} if etag else {}))
        except ClientError as error:
            if etag and error.response.get("ResponseMetadata", {}).get("HTTPStatusCode") == 304:
                return None
            raise
        return _content(reply, deadline, doing), reply.get("ETag")

    try:
        return aws.attempt(get, deadline, permission=_PERMISSION, doing=doing)
    except Gone as error:
        raise SourceError(f"{error} Correct `s3`: the key of a workspace's state starts with env:/NAME/.") from None
    except SourceError as error:
        if error.outcome == "denied" and _PERMISSION in str(error):
            raise SourceError(f"{error} S3 may say the same of a key that does not exist.", "denied") from None
        raise


def _content(reply: dict[str, Any], deadline: Deadline, doing: str) -> bytes:
    content = bytearray()
    with closing(reply["Body"]) as body:
        while max(len(content), reply.get("ContentLength", 0)) <= MAX_BYTES:
            deadline.left(doing)
            if not (chunk := body.read(_CHUNK)):
                break
            content += chunk
        else:
            raise SourceError(f"{doing} failed: it is larger than {MAX_BYTES >> 20} MiB. Split the state.")
    if not (start := content[:_CHUNK].lstrip()):
        raise SourceError(f"{doing} failed: it is empty. Restore an earlier version of it, or correct `s3`.")
    if start.startswith(b"<"):
        raise SourceError(f"{doing} failed: the reply is a web page, not a state. Check `endpoint` and any proxy.")
    return bytes(content)
