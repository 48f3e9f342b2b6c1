"""The node's faults, as opposed to ours."""

from node_sim.errors import NodeSimError

REFLASH = "give it this release's firmware, with `node-sim flash`"


class PeerError(NodeSimError):
    """The node broke the protocol, refused a request or fell silent. The message is a predicate,
    to follow the node's name and port."""
