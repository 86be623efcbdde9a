"""Records the files beside it from a real Terraform, provider and API server.

python -m tests.unit.terraform.recorded.record KUBERNETES_BINARIES TOOLS_FOLDER
"""

import json
import re
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from collectors.terraform.typed_attributes import TYPED
from schemas.objects import kinds
from tests.support import appliers
from tests.support.controlplane import control_plane

HERE = Path(__file__).parent
_LISTED = [each.plural for each in kinds.STANDARD.values() if not each.kind.startswith("MutatingAdmission")]
_PARTIAL = {
    "destroy": "-destroy",
    "refresh-only": "-refresh-only",
    "target": "-target=kubernetes_cluster_role_v1.auditor",
}


def _objects(plane):
    return json.loads(plane.kubectl("get", ",".join([*_LISTED, "configmaps"]), "-A", "-o", "json"))["items"]


def _record(plane, tools, scratch, out):
    out.mkdir(parents=True)
    before = {each["metadata"]["uid"] for each in _objects(plane)}
    appliers.show_plan(plane, tools, scratch).rename(out / "first-plan.json")
    shutil.copy(*appliers.apply("terraform", plane, tools, scratch), out)
    (out / "live.json").write_text(json.dumps([one for one in _objects(plane) if one["metadata"]["uid"] not in before]))
    appliers.show_state(plane, tools, scratch).rename(out / "show.json")
    appliers.show_plan(plane, tools, scratch).rename(out / "plan.json")


def main(binaries, tools, folder):
    out, shop, corners = folder / "out", folder / "shop", folder / "corners"
    (corners / "terraform").mkdir(parents=True)
    shutil.copy(HERE / "corners.tf", corners / "terraform")
    with control_plane(binaries, folder, controllers=True) as plane:
        _record(plane, tools, shop, out / "shop")
        for name, flag in _PARTIAL.items():
            appliers.show_plan(plane, tools, shop, flag).rename(out / "shop" / f"{name}-plan.json")
        main_tf = appliers.code("terraform", shop) / "main.tf"
        edited = main_tf.read_text().replace("default = true", "default = false").replace("100000", "5")
        edited = edited.replace('class_v1" "fast"', 'class_v1" "quick"')
        edited += "moved {\n from = kubernetes_storage_class_v1.fast\n to = kubernetes_storage_class_v1.quick\n}\n"
        main_tf.write_text(edited)
        appliers.show_plan(plane, tools, shop).rename(out / "shop" / "edited-plan.json")
        appliers.terraform(plane, tools, shop, "apply", "-refresh-only", "-auto-approve")
        shutil.copy(main_tf.with_name("terraform.tfstate"), out / "shop" / "refreshed.tfstate")
        _record(plane, tools, corners, out / "corners")
        printed = json.loads(appliers.terraform(plane, tools, shop, "providers", "schema", "-json"))
    (provider,) = printed["provider_schemas"].values()
    schemas = provider["resource_schemas"]
    shapes = {name: _shape(schema["block"]) if name in TYPED else None for name, schema in schemas.items()}
    (out / "schema.json").write_text(json.dumps(shapes))
    with tarfile.open(HERE / "files.tar.xz", "w:xz") as archive:
        for path in sorted(out.rglob("*.*")):
            path.write_text(re.sub(r"[\w.]+(?=/hashicorp/)", "providers.invalid", path.read_text()))
            archive.add(path, path.relative_to(out))


def _shape(block):
    """Each attribute's type, or for a block whether it is single, with what is inside."""
    shape = {}
    for name, each in (block.get("attributes", {}) | block.get("block_types", {})).items():
        nested = each.get("nested_type", each)
        single = nested.get("nesting_mode") == "single" or nested.get("max_items") == 1
        shape[name] = each.get("type") or {"single": single, "inside": _shape(nested.get("block", nested))}
    return shape


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(temporary))
