"""Lines to nodes, real and simulated, and the nodes at their far ends."""
