"""From a scenario to trained nodes. See docs/architecture.md."""
