"""Recognising kOps' Cluster and InstanceGroup specs, and reading all of a cluster's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from collectors.context import Parsing
from collectors.iac.model import CodeFile, Declaration, Format, Results
from collectors.installers.kops.fields import ELSEWHERE, SECTIONS
from collectors.installers.kops.sections import add_elsewhere, add_etcd, add_section, found_at, leave_open
from collectors.installers.opinions import ETCD, KUBELET, Opinions
from collectors.installers.scopes import SERVER, WORKER, Scope, Whole, declare, fail_together
from collectors.installers.texts import SUFFIXES, template_notes, tops_of, unmapped_note, written
from collectors.kubeadm.fields import Field, unresolved
from schemas import versions
from schemas.errors import FileError
from schemas.records import COMPONENTS

_API = r"kops(?:\.k8s\.io)?/v1alpha"
_AT_TOP = re.compile(rf"""(?:^["']?apiVersion["']?|(?:\A\s*\{{.*?|^\s{{1,4}})"apiVersion") *: *["']?{_API}""", re.M)
_KINDS = ("Cluster", "InstanceGroup", "SSHCredential", "Keyset", "Host")
_VERSIONS = ("v1alpha2", "v1alpha3")
_CONTROL_PLANE_KUBELET = {"v1alpha2": "masterKubelet", "v1alpha3": "controlPlaneKubelet"}
_CONTROL_PLANE_ROLES = ("master", "controlplane")
_OWNER = "kops.k8s.io/cluster"


def _recognises(file: CodeFile) -> bool:
    return bool(_AT_TOP.search(file.text))


def _read(files: Sequence[CodeFile], parsing: Parsing) -> Results:
    results: Results = {}
    unmapped: list[Field] = []
    try:
        tops = [top for file in files for top in _specs(file, results)]
        clusters = [top for top in tops if top.at("kind").text() == "Cluster"]
        wholes = [whole for cluster in clusters for whole in _of_cluster(cluster, parsing, unmapped)]
        for group in (top for top in tops if top.at("kind").text() == "InstanceGroup"):
            wholes += _of_group(group, clusters, parsing, unmapped)
    except FileError as error:
        fail_together([file.path for file in files], error, results)
        return results
    declare(wholes, results)
    for path, declaration in results.items():
        if isinstance(declaration, Declaration):
            declaration.notes += unmapped_note(field for field in unmapped if field.file == path)
    return results


def _specs(file: CodeFile, results: Results) -> Iterator[Field]:
    tops = tops_of(file)
    results[file.path] = declaration = Declaration(notes=template_notes(tops))
    for top in tops:
        api, kind = top.at("apiVersion").text(), top.at("kind").text()
        if re.match(_API, api) and kind not in _KINDS and not unresolved(kind):
            raise top.at("kind").error(f"must be one of kOps' own: {', '.join(_KINDS)}.")
        if not re.match(_API, api) or kind not in _KINDS[:2]:
            declaration.notes.append(f"{top.where}: not compared: only Cluster and InstanceGroup are, in this file.")
        elif _api(top) not in _VERSIONS:
            raise top.at("apiVersion").error(f"must end in {' or '.join(_VERSIONS)}. Export the spec with `kops get`.")
        elif kind == "InstanceGroup" and _has_kubelet(top) and unresolved(top.at("metadata", "name").text()):
            declaration.notes.append(f"{top.where}: not compared: a placeholder names this group.")
        else:
            yield top


def _api(top: Field) -> str:
    return top.at("apiVersion").text().rpartition("/")[2]


def _has_kubelet(group: Field) -> bool:
    return bool((kubelet := found_at(group, "spec", "kubelet")) and kubelet.value)


def _blank(cluster: Field | None, parsing: Parsing) -> Opinions:
    field = cluster and found_at(cluster, "spec", "kubernetesVersion")
    version = field.text() if field else None
    opinions = Opinions("kops", parsing, version if versions.minor(version) else None)
    if cluster:
        add_elsewhere(cluster.at("spec"), opinions)
    return opinions


def _of_cluster(top: Field, parsing: Parsing, unmapped: list[Field]) -> Iterator[Whole]:
    read = {*SECTIONS.values(), _CONTROL_PLANE_KUBELET[_api(top)], "etcdClusters", "kubernetesVersion", *ELSEWHERE}
    unmapped += [field for key, field in written(top.at("spec")).items() if key not in read]
    for role in (None, SERVER):
        opinions = _blank(top, parsing)
        for component, name in SECTIONS.items():
            if component != KUBELET and (section := found_at(top, "spec", name)):
                unmapped += add_section(component, section, opinions)
        unmapped += _add_kubelets(top, role, opinions)
        etcd = found_at(top, "spec", "etcdClusters")
        unmapped += add_etcd(etcd.entries() if etcd else [], opinions)
        leave_open(top.at("spec"), opinions)
        if role is None:
            homes = SECTIONS | {ETCD: "etcdClusters"}
            opinions.homes = {component: replace(top, keys=("spec", name)) for component, name in homes.items()}
        yield Whole(
            Scope(role), opinions, top, complete=not top.gaps, components=COMPONENTS if role is None else (KUBELET,)
        )


def _add_kubelets(cluster: Field, role: str | None, opinions: Opinions) -> Iterator[Field]:
    for name in ("kubelet", _CONTROL_PLANE_KUBELET[_api(cluster)]) if role == SERVER else ("kubelet",):
        if section := found_at(cluster, "spec", name):
            yield from add_section(KUBELET, section, opinions)
    # The one field in which `kubelet` wins over the control plane's own section.
    if (anonymous := found_at(cluster, "spec", "kubelet", "anonymousAuth")) and anonymous.value is False:
        opinions.flag(KUBELET, "anonymous-auth", ["false"], anonymous)


def _of_group(top: Field, clusters: Sequence[Field], parsing: Parsing, unmapped: list[Field]) -> Iterator[Whole]:
    if not _has_kubelet(top):
        return
    if not (name := top.at("metadata", "name").text()):
        raise top.at("metadata").error("has no name.")
    role = SERVER if top.at("spec", "role").text().lower() in _CONTROL_PLANE_ROLES else WORKER
    owner = top.at("metadata", "labels", _OWNER).text()
    cluster = next((each for each in clusters if each.at("metadata", "name").text() == owner), None)
    cluster = cluster or next(iter(clusters), None)
    opinions = _blank(cluster, parsing)
    unmapped += _add_kubelets(cluster, role, opinions) if cluster else ()
    unmapped += add_section(KUBELET, top.at("spec", "kubelet"), opinions)
    yield Whole(Scope(role, pool=name), opinions, top, components=(KUBELET,))


FORMAT = Format("kOps spec", SUFFIXES, _recognises, _read)
