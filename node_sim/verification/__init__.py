"""Comparing the mirror, the core, the batch kernels and any other nodes, bit for bit."""

from node_sim.verification.findings import Difference, Verification
from node_sim.verification.training import verify

__all__ = ["Difference", "Verification", "verify"]
