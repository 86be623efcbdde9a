"""The requirements of other frameworks for which the record is supporting evidence. The summaries are our own."""

from typing import NamedTuple

CAVEAT = "Mappings point to supporting evidence. They are no certification, and no requirement is met by them alone."


class Framework(NamedTuple):
    name: str
    requirements: dict[str, str]


class Support(NamedTuple):
    """A part of the change record, and what it is evidence for."""

    evidence: str
    mappings: dict[str, tuple[str, ...]]


FRAMEWORKS = {
    "nist-800-53": Framework(
        "NIST SP 800-53 Rev. 5",
        {
            "AC-6": "Nobody has more privilege than their task needs",
            "AU-12": "The system produces audit records",
            "CM-2": "A baseline of the configuration is kept up to date",
            "CM-3": "Changes to the configuration are controlled and recorded",
            "CM-6": "Secure settings are laid down, and deviations are tracked",
        },
    ),
    "soc2": Framework(
        "SOC 2 (2017 Trust Services Criteria)",
        {
            "CC6.1": "Logical access to protected assets is restricted",
            "CC7.1": "Configuration changes that bring in weaknesses are detected",
            "CC8.1": "Changes are authorised, documented and tracked",
        },
    ),
    "iso-27001": Framework(
        "ISO/IEC 27001:2022",
        {"A.8.9": "Configurations are defined, monitored and reviewed", "A.8.32": "Changes follow a procedure"},
    ),
    "pci-dss": Framework("PCI DSS 4.0.1", {"2.2": "System components are set up and kept secure"}),
}

CHANGE_RECORD = (
    Support(
        "Snapshots of the effective configuration, compared with the code that declares it",
        {"nist-800-53": ("CM-2", "CM-6"), "soc2": ("CC7.1",), "iso-27001": ("A.8.9",), "pci-dss": ("2.2",)},
    ),
    Support(
        "The register of changes, with their actors and the matching commits",
        {"nist-800-53": ("CM-3",), "soc2": ("CC8.1",), "iso-27001": ("A.8.32",)},
    ),
    Support(
        "Findings, with the times at which they were detected, notified and resolved",
        {"nist-800-53": ("CM-3", "CM-6"), "soc2": ("CC7.1",), "iso-27001": ("A.8.9",), "pci-dss": ("2.2",)},
    ),
    Support(
        "Waivers, with their reasons, owners and expiries",
        {"nist-800-53": ("CM-6",), "soc2": ("CC8.1",), "iso-27001": ("A.8.9",)},
    ),
    Support("The history of roles and bindings", {"nist-800-53": ("AC-6",), "soc2": ("CC6.1",)}),
)
