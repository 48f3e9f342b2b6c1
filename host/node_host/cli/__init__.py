"""The `node-sim` command: one module for each subcommand."""
