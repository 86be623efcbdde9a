"""Placeholders that also say why a value is not known."""

from collectors.kubeadm.fields import PLACEHOLDER

GROUPS_UNKNOWN, ORDER_UNKNOWN, EARLIER_RELEASE, DROPPED = (f"{PLACEHOLDER}{number}" for number in range(4))
REASONS = {
    PLACEHOLDER: "a placeholder decides.",
    GROUPS_UNKNOWN: "it depends on each host's groups. Declare the inventory's hosts file too.",
    ORDER_UNKNOWN: "another file disagrees, and only Ansible's command line says which wins.",
    EARLIER_RELEASE: "for this kube_version, Kubespray may set it otherwise on the control plane.",
    DROPPED: "its host_vars replace the variable that sets it.",
}
