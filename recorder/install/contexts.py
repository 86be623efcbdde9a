"""A config entry for each kubeconfig context."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, pairwise
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from collectors.kubernetes.access import Access
from collectors.kubernetes.kubeconfig import default_paths, entries_by_name, load_file, resolve
from recorder.configchecks import place_mistakes
from schemas.config import Eks, Gke
from schemas.errors import CprecError
from schemas.records import Json

# What `aws eks update-kubeconfig`, eksctl and gcloud call a cluster.
_EKS_NAMES = (
    re.compile(r"arn:[a-z-]+:eks:(?P<region>[^:]+):\d+:cluster/(?P<name>.+)"),
    re.compile(r"(?P<name>[^.]+)\.(?P<region>[^.]+)\.eksctl\.io"),
)
_GKE_NAME = re.compile(r"gke_(?P<project>[^_]+)_(?P<location>[^_]+)_(?P<name>[^_]+)")
_EKS_HOST = re.compile(r".+\.(?P<region>[a-z]+(?:-[a-z]+)+-\d)\.(?:eks\.amazonaws\.com|api\.aws)")
_EKS_FLAGS = {"--cluster-name": "name", "--cluster-id": "name", "-i": "name", "--region": "region"}
_EKS_FLAGS |= {"--profile": "profile", "--role-arn": "role_arn", "--role": "role_arn", "-r": "role_arn"}


@dataclass
class Drafted:
    entries: list[dict[str, Json]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def drafted(kubeconfig: Sequence[Path], wanted: Sequence[str], recorded: Collection[str]) -> Drafted:
    """A context that is `recorded` under its own name keeps that name, and so its history."""
    paths = [path.absolute() for path in kubeconfig or default_paths()]
    files = [load_file(path) for path in paths]
    contexts = entries_by_name(files, "context")
    current = next((name for file in files if (name := file.text("current-context"))), None)
    draft, seen = Drafted(), dict[tuple[str, str | None], str]()
    usual = sorted(contexts, key=lambda name: (name not in recorded, name != current, name))
    for context in dict.fromkeys(wanted or filter(None, usual)):
        try:
            access = resolve(paths, context)
        except CprecError as error:
            if wanted:
                raise
            draft.remarks.append(f"left out the context {context!r}: {error}")
            continue
        twin = seen.setdefault((access.server.url, access.server.proxy_url), context)
        if twin != context and not wanted:
            draft.remarks.append(f"left out the context {context!r}, which has the same server as {twin!r}.")
            continue
        place = _place(contexts[context].text("cluster"), access)
        taken = {*contexts.keys() & recorded, *(entry["name"] for entry in draft.entries)}
        name = context if context in recorded else next(each for each in _names(context, place) if each not in taken)
        entry = {"name": name, "kubeconfig": os.pathsep.join(map(str, paths)), "context": context}
        draft.entries.append(entry | ({place.provider: msgspec.to_builtins(place)} if place else {}))
        if (urlsplit(access.server.url).hostname or "").endswith(".azmk8s.io"):
            draft.remarks.append(f"{name} is on AKS, but its context does not say where. Add an `aks` block to it.")
    if not draft.entries:
        why = "".join(f" It {remark}" for remark in draft.remarks[:1])
        raise CprecError(f"no usable context in {', '.join(map(str, paths))}. Name another with --kubeconfig.{why}")
    return draft


def _place(cluster: str, access: Access) -> Eks | Gke | None:
    match = _GKE_NAME.fullmatch(cluster)
    place = msgspec.convert(match.groupdict(), Gke) if match else _eks(cluster, access)
    return None if place is None or any(place_mistakes(msgspec.to_builtins(place))) else place


def _eks(cluster: str, access: Access) -> Eks | None:
    host = _EKS_HOST.fullmatch(urlsplit(access.server.url).hostname or "")
    match = next(filter(None, (pattern.fullmatch(cluster) for pattern in _EKS_NAMES)), host)
    told: dict[str, str] = {}
    if (plugin := access.user.plugin) and Path(plugin.command).name in ("aws", "aws-iam-authenticator"):
        words = [part for word in plugin.arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])]
        told = {"profile": plugin.environment.get("AWS_PROFILE", "")}
        told |= {_EKS_FLAGS[flag]: value for flag, value in pairwise(words) if flag in _EKS_FLAGS}
        if match is None and "eks" not in words:  # the authenticator also serves clusters that are not EKS
            return None
    told = {key: value for key, value in (told | (match.groupdict() if match else {})).items() if value}
    return msgspec.convert(told, Eks) if told.keys() >= {"name", "region"} else None


def _names(context: str, place: Eks | Gke | None) -> Iterator[str]:
    """From the shortest on. Each is safe in a shell, in a URL and as a folder's name."""
    if place and (context.startswith(("arn:", "gke_")) or context.endswith(".eksctl.io")):
        forms = [place.name, f"{place.name}-{place.location if isinstance(place, Gke) else place.region}"]
    else:
        forms = [context.rpartition("@")[2], context]
    usable = [re.sub(r"[^\w.-]+", "-", form, flags=re.ASCII).strip("-.") or "cluster" for form in forms]
    return chain(usable, (f"{usable[0]}-{number}" for number in count(2)))
