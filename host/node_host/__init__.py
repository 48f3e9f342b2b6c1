"""The harness: links, boards, export and the command line."""
