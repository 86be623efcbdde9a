"""Amazon EKS. `client` uses the SDK; `sources` and the modules that it registers parse what that read."""
