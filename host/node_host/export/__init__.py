"""A trained network as source for the user's own firmware. See docs/export.md."""

from node_host.export.folder import Export, export, is_export, load_export

__all__ = ["Export", "export", "is_export", "load_export"]
