"""TLS contexts that trust what Go's would."""

import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from collectors.stamps import stamp
from schemas.errors import SourceError


def context(ca: bytes | None, pair: tuple[bytes, bytes] | None, *, insecure: bool, system: bool) -> ssl.SSLContext:
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    made.minimum_version = ssl.TLSVersion.TLSv1_2
    made.hostname_checks_common_name = False
    # Older cluster CAs lack extensions that the strict flag demands. A partial chain lets an intermediate CA
    # or a pinned certificate be the anchor.
    made.verify_flags = made.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    if insecure:
        made.check_hostname = False
        made.verify_mode = ssl.CERT_NONE
    elif system:
        made.load_default_certs()
    if ca is not None:
        try:
            made.load_verify_locations(cadata=ca.decode("ascii", errors="ignore"))
        except (ssl.SSLError, ValueError) as error:
            raise SourceError("the certificate authority holds no PEM certificate. Copy it again.") from error
    if pair:
        try:
            with _briefly_a_file(b"\n".join(pair)) as path:
                made.load_cert_chain(path, password="")  # or OpenSSL would prompt for an encrypted key
        except ssl.SSLError as error:
            raise SourceError(
                "the client certificate and key are not a matching, unencrypted PEM pair. Copy them again."
            ) from error
    return made


def public() -> ssl.SSLContext:
    """One for all clusters that need only the system's authorities, which take a megabyte. It holds no credential."""
    places = ssl.get_default_verify_paths()
    return _public(tuple(place and stamp(Path(place)) for place in (places.cafile, places.capath)))


@lru_cache(maxsize=1)
def _public(_stamps: object) -> ssl.SSLContext:
    return context(None, None, insecure=False, system=True)


@contextmanager
def _briefly_a_file(data: bytes) -> Iterator[str]:
    """`ssl` loads keys from a path only. On Linux the path leads to memory, so a crash leaves no key."""
    if hasattr(os, "memfd_create") and Path("/proc/self/fd").is_dir():
        with os.fdopen(os.memfd_create("client-key"), "wb", buffering=0) as memory:
            memory.write(data)
            yield f"/proc/self/fd/{memory.fileno()}"
    else:
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(data)
            yield file.name


def expiry_of(pair: tuple[bytes, bytes] | None) -> SourceError | None:
    """The error for a client certificate that has expired, which servers refuse without saying why."""
    if pair is None:
        return None
    from cryptography import x509

    try:
        end = x509.load_pem_x509_certificate(pair[0]).not_valid_after_utc
    except ValueError:
        return None
    if end > datetime.now(UTC):
        return None
    return SourceError(
        f"the client certificate expired on {end:%Y-%m-%d}. "
        "Renew it (with kubeadm: `kubeadm certs renew`) and update the kubeconfig."
    )
