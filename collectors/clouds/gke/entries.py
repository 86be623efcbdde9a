"""Cloud Logging's one read. It goes through the GKE client's session, with its credentials and its guard."""

from urllib.parse import urlsplit

import msgspec
from requests import RequestException, Session, Timeout

from collectors.clouds import pacing
from collectors.clouds.gke import failures
from collectors.deadline import Deadline
from schemas.records import Json

OPERATION, PERMISSION = "list_entries", "logging.logEntries.list"
PUBLIC, PATH = "https://logging.googleapis.com", "/v2/entries:list"
_BURST, _PER_SECOND = 15, 0.7  # within a project's 60 in any minute
_PAGE = 500


class _Page(msgspec.Struct, rename="camel"):
    entries: list[Json] = []
    next_page_token: str = ""


def page(session: Session, url: str, advice: str, deadline: Deadline, project: str, **query: str) -> Json:
    what = f"the audit log of projects/{project}"
    doing = f"reading {what}"
    pacing.bucket(("logging", url, project), _BURST, _PER_SECOND).take(deadline, doing)
    body = {"resourceNames": [f"projects/{project}"], "orderBy": "timestamp asc", "pageSize": _PAGE, **query}
    try:
        response = session.post(url, json=body, timeout=deadline.left(doing))
    except RequestException as error:
        if isinstance(error, Timeout) or not deadline.allows(0):
            raise deadline.missed(doing) from None
        if error.response is None:
            raise failures.of_transport(error, urlsplit(url).netloc, failures.LOGGING) from None
        response = error.response
    try:
        raw = msgspec.json.decode(response.content)
        found = msgspec.convert(raw, _Page)
        # An empty log gives an empty object. One with other keys is a gateway's.
        if response.status_code == 200 and (not raw or not raw.keys().isdisjoint(("entries", "nextPageToken"))):
            return {"events": found.entries, "next": found.next_page_token}
    except (ValueError, RecursionError):
        pass
    raise failures.of_reply(response, what, PERMISSION, advice, failures.LOGGING)
