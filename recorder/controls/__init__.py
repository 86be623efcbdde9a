"""Deciding controls from the record, at an instant or over a period."""
