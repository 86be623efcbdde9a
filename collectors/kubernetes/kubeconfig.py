"""Choosing a context from kubeconfig files, by kubectl's rules. Nothing is run or contacted here."""

import os
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, urlsplit

from collectors.kubernetes.access import Access, Plugin, Server, User
from collectors.kubernetes.entries import Entry
from schemas import yamltext
from schemas.errors import CprecError, FileError, suggestion

_PLUGIN_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")
_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"
_parsing = threading.Lock()  # so that clusters which start together share one parse


def resolve(kubeconfig: Sequence[Path] | None, context: str | None) -> Access:
    """`kubeconfig` None is $KUBECONFIG, else ~/.kube/config; `context` None is the current one."""
    files = [load_file(path) for path in (default_paths() if kubeconfig is None else kubeconfig)]
    name, chosen = _context(files, context)
    cluster = _referenced(files, chosen, "cluster")
    user = _referenced(files, chosen, "user") if chosen.text("user") else chosen.child("user")
    server = _server(cluster, secure=any(key.startswith("client-certificate") for key in user.values))
    return Access(
        context=name,
        server=server,
        # Like kubectl, never send credentials in the clear.
        user=_user(user) if urlsplit(server.url).scheme == "https" else User(),
        impersonation=_impersonation(user),
    )


def default_paths() -> list[Path]:
    listed = [Path(text) for text in os.environ.get("KUBECONFIG", "").split(os.pathsep) if text]
    wanted = list(dict.fromkeys(listed)) or [Path.home() / ".kube" / "config"]
    found = [path for path in wanted if not _missing(path)]
    if not found:
        raise CprecError(
            f"no kubeconfig at {' or '.join(map(str, wanted))}. Set KUBECONFIG, or `kubeconfig` in the config."
        )
    return found


def _missing(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def load_file(path: Path) -> Entry:
    try:
        with path.open("rb") as file:
            data = file.read(yamltext.MAX_BYTES + 1)
    except OSError as error:
        problem = f"cannot read this kubeconfig: {error.strerror}. Check its path and mode."
        raise FileError(str(path), None, problem) from error
    with _parsing:
        return _parsed(path, data)


@lru_cache(maxsize=8)  # one file may hold the contexts of hundreds of clusters
def _parsed(path: Path, data: bytes) -> Entry:
    document = next(iter(yamltext.load_all(data, str(path))), yamltext.YamlDocument({}))
    if not isinstance(document.value, dict) or document.value.get("kind") not in ("Config", None, ""):
        problem = "not a kubeconfig, which has `clusters`, `contexts` and `users`. Check the path."
        raise FileError(str(path), document.line("kind"), problem)
    return Entry(path, document, (), document.value)


def entries_by_name(files: list[Entry], kind: str) -> dict[str, Entry]:
    """The first file to use a name has the whole say on it."""
    merged: dict[str, Entry] = {}
    for file in files:
        own: dict[str, Entry] = {}
        for item in file.children(f"{kind}s"):
            if (name := item.text("name")) in own:
                raise item.error("name", f"a second {kind} of one name. Rename or remove one.").naming(
                    f" It is {name!r}."
                )
            own[name] = item.child(kind)
        merged = own | merged
    return merged


def _context(files: list[Entry], wanted: str | None) -> tuple[str, Entry]:
    contexts = entries_by_name(files, "context")
    chooser = None if wanted else next((file for file in files if file.text("current-context")), None)
    name = chooser.text("current-context") if chooser else wanted
    if name and name in contexts:
        return name, contexts[name]
    where = ", ".join(str(file.file) for file in files) or "an empty list of kubeconfigs"
    names = sorted(contexts)
    known = f" It has: {', '.join(names[:10])}{', …' if names[10:] else ''}." if names else " It has none."
    if not name:
        raise CprecError(
            f"no current context in {where}. Run `kubectl config use-context NAME`, or set `context` in the config."
        ).naming(known)
    hint = suggestion(name, names) or known
    if chooser:
        raise chooser.error("current-context", f"no context named {name!r}.").naming(hint)
    raise CprecError(f"no context named {name!r} in {where}.").naming(hint)


def _referenced(files: list[Entry], context: Entry, kind: str) -> Entry:
    known, name = entries_by_name(files, kind), context.text(kind)
    if name not in known:
        raise context.error(kind, f"no {kind} named {name!r}. Add it under `{kind}s`.").naming(suggestion(name, known))
    return known[name]


def _server(cluster: Entry, secure: bool) -> Server:
    ca, insecure = cluster.material("certificate-authority"), cluster.flag("insecure-skip-tls-verify")
    if ca and insecure:
        problem = "both a certificate authority and `insecure-skip-tls-verify` are set. Keep one."
        raise cluster.error("insecure-skip-tls-verify", problem)
    url = cluster.text("server")
    if "://" not in url:
        url = f"{'https' if ca or insecure or secure else 'http'}://{url}"
    if not is_url(url, ("https", "http")):
        raise cluster.error("server", "`server` must be a URL such as https://10.0.0.1:6443.")
    proxy = cluster.text("proxy-url")
    if proxy and not is_url(proxy, ("http", "https", "socks5")):
        raise cluster.error("proxy-url", "`proxy-url` must be an http://, https:// or socks5:// URL.")
    extensions = {item.text("name"): item.values.get("extension") for item in cluster.children("extensions")}
    return Server(
        url=url,
        ca=ca,
        insecure=insecure,
        tls_server_name=cluster.text("tls-server-name") or None,
        proxy_url=proxy or None,
        compress=not cluster.flag("disable-compression"),
        plugin_config=extensions.get(_PLUGIN_EXTENSION),
    )


def is_url(text: str, schemes: tuple[str, ...]) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in schemes and bool(url.hostname) and url.port != 0 and " " not in text
    except ValueError:
        return False


def _user(user: Entry) -> User:
    certificate, key = user.material("client-certificate"), user.material("client-key")
    if certificate and not key:
        raise user.error("client-certificate", "a client certificate has no key. Add `client-key`.")
    token, token_file = user.text("token"), user.path("tokenFile")
    basic = (user.text("username"), user.text("password"))
    if token and any(basic):
        raise user.error("token", "both `token` and `username` are set. Keep one.")
    provider = user.child("auth-provider")
    # What the kubeconfig itself holds wins, and kubectl then never runs the plugin.
    static = token or token_file or any(basic) or certificate
    return User(
        token=token or (_id_token(provider) if provider.values else None),
        token_file=token_file,
        basic=basic if any(basic) else None,
        certificate=certificate,
        key=key if certificate else None,
        plugin=_plugin(user.child("exec")) if user.values.get("exec") and not static else None,
        oidc=bool(provider.values) and not token,
    )


def _id_token(provider: Entry) -> str:
    if (name := provider.text("name")) != "oidc":
        raise provider.error(
            "name",
            f"the {name!r} auth-provider is gone from Kubernetes clients. "
            "Use an exec plugin, such as gke-gcloud-auth-plugin or kubelogin.",
        )
    if not (token := provider.child("config").text("id-token")):
        raise provider.error("config", "the oidc auth-provider has no `id-token`. Run kubectl once to get one.")
    return token


def _plugin(entry: Entry) -> Plugin:
    if entry.text("apiVersion") not in _PLUGIN_VERSIONS:
        raise entry.error("apiVersion", f"an exec plugin's `apiVersion` must be {' or '.join(_PLUGIN_VERSIONS)}.")
    if not (command := entry.text("command")):
        raise entry.error("command", "an exec plugin has no `command`. Add it.")
    if entry.text("interactiveMode") == "Always":
        problem = "this exec plugin always prompts, and cprec runs unattended. Use IfAvailable or Never."
        raise entry.error("interactiveMode", problem)
    return Plugin(
        api_version=entry.text("apiVersion"),
        command=str(entry.path("command")) if os.sep in command else command,
        arguments=tuple(entry.texts("args")),
        environment={item.text("name"): item.text("value") for item in entry.children("env")},
        wants_cluster=entry.flag("provideClusterInfo"),
        install_hint=" ".join(entry.text("installHint").split()),
    )


def _impersonation(user: Entry) -> tuple[tuple[str, str], ...]:
    extra = user.child("as-user-extra")
    headers = [
        ("Impersonate-User", user.text("as")),
        ("Impersonate-Uid", user.text("as-uid")),
        *(("Impersonate-Group", group) for group in user.texts("as-groups")),
        *((f"Impersonate-Extra-{quote(key, safe='')}", text) for key in extra.values for text in extra.texts(key)),
    ]
    headers = [(name, text) for name, text in headers if text]
    if headers and not user.text("as"):
        raise user.error("as", "groups, a UID or extras are impersonated without a user. Add `as`.")
    if not all(text.isprintable() for _, text in headers):
        raise user.error("as", "a name to impersonate holds a control character. Remove it.")
    return tuple(headers)
