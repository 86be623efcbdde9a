"""Comparing what a provider says of a managed cluster with its code, its defaults and its past."""
