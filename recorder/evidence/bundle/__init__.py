"""The signed zip that `export` writes and `verify` checks."""
