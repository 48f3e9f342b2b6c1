from node_sim.errors import NodeSimError


class PeerError(NodeSimError):
    """The node broke the protocol, refused a request or fell silent. The message is a predicate,
    to follow the node's name and port."""
