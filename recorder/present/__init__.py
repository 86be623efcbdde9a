"""Rows for programs and words for people, which the commands, the web view, the alerts and the report share."""
