"""Reading a Talos machine configuration."""
