"""A cluster's or a pool's body as it is recorded: without noise and secrets, and with one place for each setting."""

from copy import deepcopy

from collectors.clouds.noise import certificate_digest, drop
from collectors.clouds.visit import Visit
from schemas.config import Gke
from schemas.records import Json
from schemas.secrets import Fingerprinter
from schemas.state import canonical

Tree = dict[str, Json]
_STATUS = ("etag", "selfLink", "status", "statusMessage", "conditions", "instanceGroupUrls", "initialNodeCount")
_NOISE = {
    "cluster": (
        *_STATUS,
        *("id", "createTime", "zone", "labelFingerprint", "initialClusterVersion"),
        *("nodePools", "nodeConfig", "currentNodeCount", "currentNodeVersion"),  # each pool says it for itself
        "maintenancePolicy.resourceVersion",
        "maintenancePolicy.disruptionBudget.lastDisruptionTime",
        "maintenancePolicy.disruptionBudget.lastMinorVersionDisruptionTime",
        "databaseEncryption.currentState",
        "databaseEncryption.lastOperationErrors",
        "autoscaling.autoprovisioningNodePoolDefaults.management.upgradeOptions",
    ),
    "nodepool": (*_STATUS, "updateInfo", "kubeletCertInfo", "management.upgradeOptions"),
}
_ORDERED = {"hosts", "args", "value"}  # a registry's mirrors, a script's arguments and a header's values
# Node configuration appears in pools and in several of the cluster's defaults for them, so these go by the last keys.
_SECRET_LISTS = {("header", "value"), ("initScript", "args")}
_PLAIN_METADATA = {"disable-legacy-endpoints", "block-project-ssh-keys", "enable-oslogin", "serial-port-enable"}
# The deprecated keys of privateClusterConfig, and their successors in ipEndpointsConfig.
_MOVED = ("privateEndpoint", "publicEndpoint", "privateEndpointSubnetwork")


def of_cluster(body: Tree, visit: Visit[Gke]) -> Tree:
    tree = deepcopy({key: value for key, value in body.items() if key not in _NOISE["cluster"]})
    _fold_endpoints(tree)
    authorization = tree.get("binaryAuthorization", {})
    if authorization.pop("enabled", False):
        authorization.setdefault("evaluationMode", "PROJECT_SINGLETON_POLICY_ENFORCE")
    for config in ("loggingConfig", "monitoringConfig"):  # some replies have gcloud's spelling
        names = tree.get(config, {}).get("componentConfig", {}).get("enableComponents", [])
        names[:] = ["APISERVER" if name == "API_SERVER" else name for name in names]
    auth = tree.get("masterAuth", {})
    auth |= {key: True for key in ("password", "clientKey", "clientCertificate") if key in auth}
    if authority := auth.get("clusterCaCertificate"):
        auth["clusterCaCertificate"] = certificate_digest(authority)
    for exclusion in (_at(tree, ["maintenancePolicy", "window", "maintenanceExclusions"]) or {}).values():
        if not exclusion.get("maintenanceExclusionOptions"):
            exclusion.pop("maintenanceExclusionOptions", None)
        elif exclusion["maintenanceExclusionOptions"].get("endTimeBehavior"):
            exclusion.pop("endTime", None)  # GKE moves it with the version's end of support
    return _recorded(tree, "cluster", visit)


def of_pool(body: Tree, visit: Visit[Gke]) -> Tree:
    tree = deepcopy(body)
    metadata = tree.get("config", {}).get("metadata", {})
    metadata |= {key: visit.secrets.of_text(value) for key, value in metadata.items() if key not in _PLAIN_METADATA}
    return _recorded(tree, "nodepool", visit)


def _fold_endpoints(tree: Tree) -> None:
    """Older replies have only the deprecated fields, and newer ones have both."""
    private = tree.pop("privateClusterConfig", {})
    is_older = "controlPlaneEndpointsConfig" not in tree
    ip = tree.setdefault("controlPlaneEndpointsConfig", {}).setdefault("ipEndpointsConfig", {})
    older = {key: private.pop(key) for key in _MOVED if key in private}
    if (is_private := private.pop("enablePrivateEndpoint", False)) or is_older:
        older |= {"enabled": True, "enablePublicEndpoint": not is_private}
    if private.pop("masterGlobalAccessConfig", {}).get("enabled"):
        older["globalAccess"] = True
    older["authorizedNetworksConfig"] = tree.pop("masterAuthorizedNetworksConfig", {})
    ip |= older | ip
    if private.pop("enablePrivateNodes", False):
        tree.setdefault("networkConfig", {}).setdefault("defaultEnablePrivateNodes", True)
    if private:
        tree["privateClusterConfig"] = private
    networks = ip["authorizedNetworksConfig"]
    if blocks := networks.get("cidrBlocks"):
        networks["cidrBlocks"] = [block.get("cidrBlock", "") for block in blocks]
        # Apart, so that renaming a range is no change in who is let in.
        if named := [block for block in blocks if block.keys() - {"cidrBlock"}]:
            networks["cidrBlockDetails"] = named


def _recorded(tree: Tree, kind: str, visit: Visit[Gke]) -> Tree:
    drop(tree, _NOISE[kind])
    for name, spec in visit.table.subjects[kind].settings.items():
        *above, last = name.split(".")
        # GKE leaves a plain false out: `legacyAbac: {}` is off, and `httpLoadBalancing: {}` is not disabled.
        is_plain = spec.type == "bool" and (spec.absence == "empty" or last == "disabled")
        if is_plain and (parent := _at(tree, above)) is not None:
            parent.setdefault(last, False)
    for name in visit.table.subjects[kind].settings:
        _prune(tree, name.split("."))
    cleaned: Tree = _cleaned(tree, ("", ""), visit.secrets)
    return cleaned


def _at(tree: Tree, keys: list[str]) -> Tree | None:
    found: Json = tree
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else None


def _prune(tree: Tree, keys: list[str]) -> None:
    """An empty message above a known setting says only that the setting is absent."""
    if keys and isinstance(below := tree.get(keys[0]), dict):
        _prune(below, keys[1:])
        if not below:
            del tree[keys[0]]


def _cleaned(value: Json, keys: tuple[str, str], secrets: Fingerprinter) -> Json:
    if isinstance(value, dict):
        return {
            key: _cleaned(item, (keys[1], key), secrets)
            for key, item in value.items()
            if not (key.endswith("tilization") and isinstance(item, int | float))
        }
    if not isinstance(value, list):
        return value
    if keys in _SECRET_LISTS:
        return [secrets.of_text(str(item)) for item in value]
    items = [_cleaned(item, keys, secrets) for item in value]
    return items if keys[1] in _ORDERED else sorted(items, key=canonical)
