"""Recognising a k3s or RKE2 configuration."""

from collectors.iac.model import Format

FORMAT = Format("k3s or RKE2 configuration", (".yaml", ".yml"), lambda file: False, lambda files, parsing: {})
