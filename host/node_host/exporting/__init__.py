"""A trained network as source for the user's own firmware. See docs/export.md."""
