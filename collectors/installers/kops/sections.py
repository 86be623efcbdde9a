"""The flags that kOps makes of the sections of a spec."""

from collections.abc import Iterator, Sequence

from collectors.installers.kops import fields
from collectors.installers.opinions import API, ETCD, KUBELET, Opinion, Opinions, texts_of
from collectors.installers.texts import written
from collectors.kubeadm.fields import Field, unresolved

_APPENDED, _MORE_ISSUERS = "appendAdmissionPlugins", "additionalServiceAccountIssuers"
_PLUGINS = "enable-admission-plugins"


def add_elsewhere(spec: Field, opinions: Opinions) -> None:
    for path, (component, flag) in fields.ELSEWHERE.items():
        if (field := found_at(spec, *path.split("."))) and (text := ",".join(texts_of(field))):
            opinions.flag(component, flag, [text], field)


def leave_open(spec: Field, opinions: Opinions) -> None:
    opinions.partial |= {KUBELET, ETCD}  # groups that are not declared, and etcd-manager, add to these
    for key in fields.MOVES.keys() & spec.mapping().keys():
        opinions.leave_open(API, fields.MOVES[key].split())
    if not found_at(spec, "authorization", "rbac"):
        opinions.leave_open(API, ["authorization-mode"])


def found_at(parent: Field, *keys: str) -> Field | None:
    """None unless it is written."""
    for key in keys:
        if key not in parent.mapping():
            return None
        parent = parent.at(key)
    return parent


def add_section(component: str, section: Field, opinions: Opinions) -> Iterator[Field]:
    """Over what is there. Gives the fields that have no mapping. Raises FileError."""
    flags = {name.lower(): flag for name, flag in fields.flags_of(component).items()}  # the versions differ in case
    own = written(section)
    if election := own.pop("leaderElection", None):
        own |= {f"leaderElection.{key}": field for key, field in written(election).items()}
    for name, field in own.items():
        if flag := flags.get(name.lower()):
            _add_flag(component, flag, field, opinions)
        elif component == KUBELET and name in fields.IN_KUBELET_FILE:
            opinions.config({name: field.value}, field)
        elif component != API or name not in (_APPENDED, _MORE_ISSUERS):
            opinions.partial.update(() if name in fields.OF_THE_POD else [component])
            yield field
    if component == API:
        _add_appended(own, opinions)


def _add_flag(component: str, flag: str, field: Field, opinions: Opinions) -> None:
    if isinstance(field.value, dict):  # merged key by key with the maps of wider sections
        for key, item in written(field).items():
            earlier = opinions.of[component]
            opinions.flag(component, flag, [f"{key}={item.text()}"], item)
            opinions.of[component] = earlier | opinions.of[component]
        return
    texts = texts_of(field)
    is_unset = not any(texts) and (flag != "resolv-conf" or not texts)
    if not is_unset and not (flag in fields.ZERO_IS_UNSET and texts[0] in ("0", "0s")):
        opinions.flag(component, flag, texts if flag in fields.REPEATED else [",".join(texts)], field)


def _add_appended(own: dict[str, Field], opinions: Opinions) -> None:
    if (issuers := own.get(_MORE_ISSUERS)) and issuers.value:
        opinions.doubt(API, "service-account-issuer", issuers, "kOps adds these to its own")
    if (more := own.get(_APPENDED)) and more.value:
        stock = opinions.stock(API).values.get(_PLUGINS)
        if stock is None or _PLUGINS in opinions.of[API]:
            opinions.doubt(API, _PLUGINS, more, "it adds to a list of kOps' that is not known")
        else:
            opinions.flag(API, _PLUGINS, [*stock, *texts_of(more)], more)


def add_etcd(clusters: Sequence[Field], opinions: Opinions) -> Iterator[Field]:
    """What all of them have, since a statement cannot tell the members on one node apart."""
    each: list[dict[str, Opinion]] = []
    known = {flag for version in ("3.5", None) for flag in opinions.parsing.catalogue.get(ETCD, version).flags}
    for cluster in clusters:
        opinions.of[ETCD] = {}
        environment = found_at(cluster, "manager", "env")
        for entry in environment.entries() if environment else ():
            name = entry.at("name").text()
            flag = name.removeprefix("ETCD_").lower().replace("_", "-")
            if name.startswith("ETCD_") and flag in known:
                opinions.flag(ETCD, flag, [entry.at("value").text()], entry)
            elif not unresolved(name):  # whose value may be a cloud's key
                yield entry
        if (urls := found_at(cluster, "manager", "listenMetricsURLs")) and urls.value:
            opinions.flag(ETCD, "listen-metrics-urls", [",".join(texts_of(urls))], urls)
        each.append(opinions.of[ETCD])
    why = "the etcd clusters differ in it, and their members cannot be told apart"
    opinions.of[ETCD] = {
        name: opinion
        if all(name in other and other[name].value == opinion.value for other in each)
        else Opinion(None, opinion.field, why)
        for own in reversed(each)
        for name, opinion in own.items()
    }
