"""Kubernetes audit logs in files, here or on a host. Both readers report alike, and `progress` judges the report."""
