"""The config file's model. Paths stay as they were written. `make docs` turns the docstrings into its reference."""

import os.path
import re
import shlex
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from schemas import times
from schemas.alerts import Alerts
from schemas.audit import Audit
from schemas.catalogue.stock import Installer
from schemas.checkpoints import Checkpoints
from schemas.clouds.subjects import Provider
from schemas.rules.model import Override
from schemas.secrets import Fingerprinter
from schemas.service import Daemon

Text = Annotated[str, Meta(min_length=1)]


class Ssh(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """How to reach a cluster's hosts."""

    config: Text | None = None
    """An ssh config file. By default, ssh's own. Settings are resolved with `ssh -G`."""
    hosts: tuple[Text, ...] | None = None
    """Hosts as you would give them to `ssh`. By default, the cluster's nodes. List external etcd hosts here."""
    user: Text | None = None
    """By default, as ssh would choose."""
    sudo: bool = False
    """Run the probe through `sudo -n`, which one sudoers rule can grant."""
    patches: tuple[Text, ...] = ()
    """Folders on the hosts that upgrades get with `--patches`, beside those that the code names."""


class Eks(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """An EKS cluster."""

    provider: ClassVar[Provider] = "eks"
    name: Text
    """Its name at AWS."""
    region: Text
    """Such as `eu-west-1`."""
    profile: Text | None = None
    """An AWS profile. Without it, boto3 looks for credentials as usual."""
    role_arn: Text | None = None
    """A role to assume with those credentials, as the session `cprec`."""
    endpoint: Text | None = None
    """One URL for all AWS services. Plain HTTP is allowed on loopback only. A profile's own role is still assumed at
    AWS."""
    kubernetes: bool = False
    """Read the Kubernetes API too, with the same credentials. A `kubeconfig` is used instead if there is one."""


class Gke(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A GKE cluster."""

    provider: ClassVar[Provider] = "gke"
    project: Text
    """The project's id."""
    location: Text
    """Its region or zone."""
    name: Text
    """Its name at Google."""
    token_file: Text | None = None
    """An OAuth access token that something else renews. Without it, Application Default Credentials are used."""
    endpoint: Text | None = None
    """In place of the provider's own, as a URL. Plain HTTP is allowed on loopback only."""
    kubernetes: bool = False
    """Read the Kubernetes API too, with the same credentials. A `kubeconfig` is used instead if there is one."""


class Aks(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """An AKS cluster."""

    provider: ClassVar[Provider] = "aks"
    subscription: Text
    """The subscription's id."""
    resource_group: Text
    """The group that holds it."""
    name: Text
    """Its name at Azure."""
    token_file: Text | None = None
    """A Resource Manager access token, read at each request. Without it, `DefaultAzureCredential` signs in: the
    environment, a workload or managed identity, or `az login`."""
    endpoint: Text | None = None
    """Another Resource Manager, as a URL. For another cloud, set `AZURE_AUTHORITY_HOST` too. Plain HTTP is allowed on
    loopback only."""


Place = Eks | Gke | Aks


class Code(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """An entry of `declared` in its long form. It has exactly one of the first six keys; a bare text is a `path`."""

    path: Text | None = None
    """A file, a folder or a glob. The format is recognised from the content."""
    kustomize: Text | None = None
    """A folder for `kustomize build`, or else `kubectl kustomize`."""
    helm: Text | None = None
    """A chart for `helm template`: a folder, an archive, or a reference that Helm resolves."""
    command: tuple[str, ...] | Text | None = None
    """A program that prints code in any known format. It runs without a shell, in the config's folder."""
    git: Text | None = None
    """A repository's URL."""
    s3: Text | None = None
    """A Terraform state, as `s3://BUCKET/KEY`."""
    namespace: Text | None = None
    """For the objects that name none. By default, `default`."""
    var_files: tuple[Text, ...] = ()
    """With `path`: what Terraform is given with `-var-file`."""
    variables: dict[str, Any] = {}
    """With `path`: what Terraform is given with `-var`."""
    release: Text | None = None
    """With `helm`: the release's name."""
    values: tuple[Text, ...] = ()
    """With `helm`: values files."""
    set: dict[str, Any] = {}
    """With `helm`: values by dotted key."""
    kube_version: Text | None = None
    """With `helm`: the Kubernetes version to render for, in quotes."""
    name: Text | None = None
    """With `command`: what its source is called. By default, after the program."""
    branch: Text | None = None
    """With `git`. By default, the repository's own default."""
    paths: "tuple[Text | Code, ...]" = ()
    """With `git`: paths, or `kustomize` and `helm` entries, from the repository's top."""
    region: Text | None = None
    """With `s3`: the bucket's region."""
    profile: Text | None = None
    """With `s3`: an AWS profile."""
    role_arn: Text | None = None
    """With `s3`: a role to assume."""
    endpoint: Text | None = None
    """With `s3`: a URL in place of AWS's own."""


CODE_OPTIONS = {
    "path": ("namespace", "var_files", "variables"),
    "kustomize": ("namespace",),
    "helm": ("release", "namespace", "values", "set", "kube_version"),
    "command": ("name", "namespace"),
    "git": ("branch", "paths", "namespace"),
    "s3": ("region", "profile", "role_arn", "endpoint", "namespace"),
}


class Cluster(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One cluster. It needs at least one of `kubeconfig`, `context`, `ssh`, `eks`, `gke` and `aks`."""

    name: Text
    """Its name in the record."""
    labels: dict[str, str] = {}
    """Recorded with its config. Alert routes and `export` select by them."""
    kubeconfig: Text | None = None
    """One file, or several joined by `:`. With only `context`, it is found as kubectl finds it. With neither, the
    Kubernetes API is not read."""
    context: Text | None = None
    """By default, the kubeconfig's current one."""
    kubelet_config: Literal["auto", "proxy", "direct", "ssh", "off"] = "auto"
    """How each kubelet's config is read: through the API server, from the kubelet, from its files, or not at all.
    `auto` takes whichever is permitted."""
    kubelet_ca: Text | None = None
    """For `direct`: a CA, or a file of pinned kubelet certificates. By default, the cluster's CA."""
    installer: Installer | None = None
    """What built the cluster. By default it is detected."""
    ssh: Ssh | None = None
    """Read its hosts too."""
    eks: Eks | None = None
    """Read it from AWS."""
    gke: Gke | None = None
    """Read it from Google Cloud."""
    aks: Aks | None = None
    """Read it from Azure."""
    kubernetes: bool = False
    """Read the Kubernetes API with the EKS or GKE credentials. Here it can be given under `defaults`."""
    update_wait: str = "1h"
    """How long findings wait for a provider's update to end."""
    declared: tuple[Text | Code, ...] = ()
    """Its infrastructure code."""
    objects: bool = True
    """Record the standard policy objects."""
    kinds: tuple[Text, ...] = ()
    """Further kinds to record."""
    governs: tuple[Text, ...] = ()
    """Kinds in which an object that nothing declares is a finding."""
    timeout: str = "30s"
    """The deadline of each source."""
    interval: str | None = None
    """How often it is recorded. By default, the top-level `interval`."""
    cron: str | None = None
    """In place of `interval`: five fields in UTC, or `@hourly`, `@daily`, `@weekly` or `@monthly`."""
    audit: Audit | None = None
    """The logs that name who changed what."""
    trusted_actors: tuple[Text, ...] = ()
    """Globs of user names, or `group:NAME`. With any, a logged write by someone else is a finding."""
    owners: dict[str, Text] = {}
    """As at the top level, and before those."""
    severities: tuple[Override, ...] = ()
    """As at the top level, and before those."""

    @property
    def seconds(self) -> float:
        return times.span(self.timeout) or 0

    @property
    def place(self) -> Place | None:
        return self.eks or self.gke or self.aks

    @property
    def has_kubeconfig(self) -> bool:
        return bool(self.kubeconfig or self.context)

    @property
    def reads_api(self) -> bool:
        place = self.eks or self.gke
        return self.has_kubeconfig or (place is not None and (self.kubernetes or place.kubernetes))


class Config(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """The top level."""

    clusters: tuple[Cluster, ...] = ()
    """The clusters to record."""
    database: Text | None = None
    """The SQLite file. By default, `history.db` in the data folder."""
    fingerprint_key: Text | None = None
    """The key for fingerprints of secrets, made on first use. By default, the database's name plus `.key`."""
    signing_key: Text | None = None
    """The key that signs evidence, made on first use. By default, the database's name plus `.signing-key`."""
    checkpoints: Checkpoints | None = None
    """Where the daemon sends signed checkpoints."""
    controls: tuple[Text, ...] = ()
    """Files of your own controls."""
    catalogue: Text | None = None
    """The folder of learned defaults. By default, `catalogue` in the data folder."""
    waivers: Text | None = None
    """The waivers file. By default, `waivers.yaml` beside the config."""
    interval: str | None = None
    """How often each cluster is meant to be recorded. Without it the daemon takes `5m`, and manual snapshots have no
    gaps."""
    retention: str | None = None
    """The daemon prunes what is older: a day or more, such as `400d`. By default it keeps everything."""
    daemon: Daemon = field(default_factory=Daemon)
    """How the daemon runs."""
    alerts: Alerts = field(default_factory=Alerts)
    """Where findings are sent."""
    owners: dict[str, Text] = {}
    """Who answers for a finding, by subject glob, such as `{"NetworkPolicy/*": network, "*": platform}`. The first
    match counts."""
    severities: tuple[Override, ...] = ()
    """Your own severities. The first match counts."""


def owner_of(subject: str, owners: Iterable[tuple[str, str]]) -> str | None:
    return next((owner for pattern, owner in owners if fnmatchcase(subject, pattern)), None)


def located(base: Path, text: str) -> Path:
    """A path from the config, which is relative to the config's folder."""
    return base / os.path.expanduser(text)  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def command_words(code: Code) -> list[str]:
    """Raises ValueError when a quote is not closed."""
    return shlex.split(code.command) if isinstance(code.command, str) else list(code.command or ())


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=://).*@(?!sha256:)|\?.*", "", url) if "://" in url else url


def recordable(entries: tuple[str | Code, ...], secrets: Fingerprinter) -> tuple[str | Code, ...]:
    """The entries with a fingerprint for each argument, Helm value and variable, since any of them may be secret."""

    def cleaned(code: Code) -> Code:
        words = command_words(code)
        return replace(
            code,
            command=(words[0], *map(secrets.of_text, words[1:])) if words else None,
            set={key: secrets.of_text(repr(value)) for key, value in code.set.items()},
            variables={key: secrets.of_text(repr(value)) for key, value in code.variables.items()},
            git=code.git and without_credentials(code.git),
            helm=code.helm and without_credentials(code.helm),
            paths=recordable(code.paths, secrets),
        )

    return tuple(entry if isinstance(entry, str) else cleaned(entry) for entry in entries)
