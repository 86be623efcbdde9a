"""What `doctor` looks at: this host's files and programs, and each source. Nothing here leaves a file behind."""
