"""What installers other than kubeadm are told in their own formats, as statements on components."""
