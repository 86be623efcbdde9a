"""Fixes for managed clusters, in the terms of their Terraform or eksctl code."""
