"""The change to a component in the format of an installer other than kubeadm, and its way to apply it."""
