"""What ownership reads from roles and bindings, beside the access that they give."""

from collections.abc import Iterable

from recorder.compare.objects.meaning.rbac.subjects import principals
from schemas.objects import kinds
from schemas.records import Json

BOOTSTRAP_LABEL = 'metadata.labels."kubernetes.io/bootstrapping"'


def identities(binding: str, subjects: Json) -> set[str]:
    """A binding's subjects as `User/ann`, `Group/dev` and `ServiceAccount/shop/web`."""
    return {kinds.subject(*principal) for principal in principals(subjects, kinds.parts(binding)[1])}


def aggregation_labels(settings: Iterable[str]) -> set[str]:
    return {name for name in settings if name.startswith("metadata.labels.") and "aggregate-to-" in name}
