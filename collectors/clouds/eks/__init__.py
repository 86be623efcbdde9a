"""Amazon EKS. `client` and `token` use the SDK; `sources` and the modules that it registers parse what they read."""
