"""Telling people and trackers of findings, through a durable outbox."""
