"""A component's own files, kept as code without an installer: kubelet drop-ins and static pod manifests."""
