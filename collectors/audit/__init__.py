"""Audit logs in, the metadata of writes out. Each log is read from where the last read ended."""
