"""Looking after the database: backups, pruning and redaction. Each is safe beside a running recorder."""
