"""Recognising a kOps spec."""

from collectors.iac.model import Format

FORMAT = Format("kOps spec", (".yaml", ".yml"), lambda file: False, lambda files, parsing: {})
