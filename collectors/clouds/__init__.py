"""EKS, GKE and AKS. Each has a package in which `client` is its SDK and `sources` parses what that read."""
