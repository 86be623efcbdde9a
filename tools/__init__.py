"""Scripts for the project's own upkeep. They are not installed."""
