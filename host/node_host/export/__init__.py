"""A trained network as source for the user's own firmware. See docs/export.md."""

from node_host.export.evidence import Evidence, verify_export
from node_host.export.folder import Export, export, load_export

__all__ = ["Evidence", "Export", "export", "load_export", "verify_export"]
