"""Who made an object, by the rules in docs/reference/objects.md."""
