"""When the files behind the on-disk view were modified."""

from collectors.hosts.gathered import Gathered
from schemas.audit import FILE_TIMES
from schemas.records import Document, Json
from schemas.state import canonical, digest


def record_file_times(host: str, gathered: Gathered) -> None:
    """A time stands until what the file says has changed, so that a `touch` stores nothing."""
    earlier = (gathered.before(f"Host/{host}", FILE_TIMES) or Document()).facts
    facts: dict[str, Json] = {}
    for seen in gathered.observations:
        files = gathered.files.get((seen.subject, seen.part), ()) if seen.view == "on-disk" else ()
        if (file := max(files, key=lambda file: file.modified, default=None)) and file.modified:
            content = digest(canonical(seen.document)).hex()[:12]
            known = earlier.get(seen.subject, {}).get(seen.part, {})
            new = gathered.parsing.secrets.redact({"path": file.path})
            new |= {"modified": file.modified, "owner": file.owner, "content": content}
            facts.setdefault(seen.subject, {})[seen.part] = known if known.get("content") == content else new
    if facts:
        gathered.observe(f"Host/{host}", "running", FILE_TIMES, Document(facts=facts))
