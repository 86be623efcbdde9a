"""Recognising a Talos machine configuration."""

from collectors.iac.model import Format

FORMAT = Format("Talos machine configuration", (".yaml", ".yml"), lambda file: False, lambda files, parsing: {})
