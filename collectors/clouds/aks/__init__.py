"""Azure Kubernetes Service. Only `client`, `pipeline` and `signin` import the SDK."""
