"""What `init` writes: a first config, and the files that ship with the package."""
