"""api:version: the version of whichever API server answers. Facts only, since another may answer next."""

from collectors.deadline import Deadline
from collectors.kubernetes.objects import decoded, unexpected
from collectors.kubernetes.survey import Survey
from schemas import versions
from schemas.loose import text
from schemas.records import OBJECT, Document, Observation, Reading

VERSION = "api:version"


def read(survey: Survey, deadline: Deadline) -> Reading:
    git_version = text(decoded(survey.api.get("/version", deadline), "/version"), "gitVersion")
    if not (release := versions.release(git_version)):
        raise unexpected("/version", "a Kubernetes version")
    document = Document(facts={"version": release, "git_version": git_version})
    return Reading(VERSION, "ok", observations=(Observation("Cluster", "running", OBJECT, document),))
