"""What each provider's `discovery` is asked, and what it answers."""

from dataclasses import dataclass, field

from schemas.config import Place


@dataclass(frozen=True, kw_only=True)
class Scope:
    name: str  # an AWS region, a Google Cloud project or an Azure subscription
    profile: str | None = None
    role_arn: str | None = None
    token_file: str | None = None
    endpoint: str | None = None


@dataclass
class Listed:
    """A provider raises SourceError when it can list nothing at all."""

    places: list[Place] = field(default_factory=list)  # each with the scope's credentials and endpoint
    gaps: list[str] = field(default_factory=list)  # what could not be listed, such as zones
