"""How the google provider's spellings become the API's, and back."""

from collectors.terraform.clouds.rows import NO_OPINION, Row, is_true, strings, text
from schemas import times
from schemas.records import Json
from schemas.values import normalise


def in_block(setting: str, attribute: str, omitted: Json = None, **options: Json) -> Row:
    """Most blocks are computed: leaving one out says nothing, while leaving an attribute out of it clears that."""
    return Row(setting, attribute, omitted=omitted, without_block=NO_OPINION, **options)


def read_only_port(setting: str, block: str) -> Row:
    return Row(
        setting,
        f"{block}.0.insecure_kubelet_readonly_port_enabled",
        read=lambda text: {"TRUE": True, "FALSE": False}.get(str(text).upper(), NO_OPINION),
        write=lambda value: "TRUE" if value else "FALSE",
    )


def negated(value: Json) -> bool:
    return not is_true(value)


def nonzero(value: Json) -> Json:
    """The API leaves out what a state has as 0."""
    return None if value in (0, "0") else value


def last_name(link: Json) -> Json:
    return str(link).rpartition("/")[2] or NO_OPINION


def version(text: Json) -> Json:
    """`latest` and `-` leave the choice to GKE, and a prefix may end in a dot."""
    return str(text).rstrip(".-") if str(text)[:1].isdigit() else NO_OPINION


def own_labels(labels: Json) -> Json:
    """Google adds, changes and removes those of its own."""
    return {key: value for key, value in strings(labels).items() if not key.startswith("goog-")}


def instant(value: Json) -> Json:
    """In UTC, as the API answers."""
    at = times.instant(value, 0) if isinstance(value, str) and value else None
    return value if at is None else times.iso(at).replace(".000Z", "Z")


def exclusions(blocks: Json) -> Json:
    return {str(block["exclusion_name"]): _exclusion(block) for block in blocks or ()}


def _exclusion(block: Json) -> Json:
    given = (block.get("exclusion_options") or [{}])[0]
    options = {"scope": given.get("scope"), "endTimeBehavior": given.get("end_time_behavior")}
    options = {key: value for key, value in options.items() if value and value != "NO_UPGRADES"}  # the API's zero
    window = {
        "startTime": instant(block.get("start_time")),
        "endTime": None if "endTimeBehavior" in options else instant(block.get("end_time")),
        "maintenanceExclusionOptions": options,
    }
    return {key: value for key, value in window.items() if value}


def taints(blocks: Json) -> Json:
    keys = ("key", "value", "effect")
    return [{key: text(block[key]) for key in keys if block.get(key) not in (None, "")} for block in blocks or ()]


def binary_authorization(value: Json) -> Json:
    return {True: "PROJECT_SINGLETON_POLICY_ENFORCE", False: "DISABLED"}.get(normalise("bool", value), value)


def unwritable(value: Json) -> Json:
    return NO_OPINION
