"""What Terraform makes of a file, by its name."""

from collections.abc import Collection

CODE = (".tf", ".tf.json", ".tofu", ".tofu.json")
VALUES = (".tfvars", ".tfvars.json")
LOCK = ".terraform.lock.hcl"
TERRAFORM = (*CODE, *VALUES, LOCK)


def code_files(names: Collection[str]) -> list[str]:
    """Those of a folder that make its module. A `.tofu` file stands in for the `.tf` file of its name."""
    found = [name for name in sorted(names) if name.endswith(CODE) and not name.startswith(".")]
    return [name for name in found if ".tofu".join(name.rsplit(".tf", 1)) not in {*names} - {name}]


def is_override(name: str) -> bool:
    return f"_{name}".removesuffix(".json").rpartition(".")[0].endswith("_override")


def loaded_by_itself(names: Collection[str]) -> list[str]:
    """The files of variables, of which the last one wins."""
    usual = [f"terraform{suffix}" for suffix in VALUES if f"terraform{suffix}" in names]
    return usual + sorted(name for name in names if name.endswith((".auto.tfvars", ".auto.tfvars.json")))
