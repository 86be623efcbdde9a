"""Managed clusters: the names of their subjects, their providers' defaults, and their update history."""
