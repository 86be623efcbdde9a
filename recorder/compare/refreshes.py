"""A state takes in whatever a refresh finds, so its coming to agree with the cluster resolves nothing."""

from msgspec.structs import replace

from schemas.findings import Finding

_ADOPTED = "The state has since taken it in, as a refresh does. Declare the code too, or `cprec ack` this."


def adopted(drift: Finding) -> Finding:
    return drift if drift.adopted else replace(drift, adopted=True, message=f"{drift.message} {_ADOPTED}")
