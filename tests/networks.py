"""Small scenarios for tests."""

from node_sim import Scenario


def normal(loc, scale=1):
    return {"dist": "norm", "loc": loc, "scale": scale}


def sensor(h0, h1, *inputs, **keys):
    """Numbers stand for normal laws of unit scale."""
    h0, h1 = (law if isinstance(law, dict) else normal(law) for law in (h0, h1))
    return {"h0": h0, "h1": h1, "inputs": list(inputs), **keys}


def network(prior=0.25, training=None, **nodes):
    return Scenario.from_dict(
        {"data": {"prior_h1": prior}, "nodes": nodes, "training": training or {}}
    )


def regular_tree(count, branches, gap, prior=0.25):
    def inputs(node):
        return [f"N{j}" for j in range(branches * node + 1, branches * (node + 1) + 1) if j < count]

    return network(prior, **{f"N{node}": sensor(0, gap, *inputs(node)) for node in range(count)})
