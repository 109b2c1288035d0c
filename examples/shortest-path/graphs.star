def edge(nodes):
    """A random edge: [node, node, weight]."""
    return [randint(0, nodes - 1), randint(0, nodes - 1), randint(1, 9)]

def trip(nodes):
    """A weighted graph and two of its nodes. The chain keeps it connected."""
    chain = [[n, n + 1, randint(1, 9)] for n in range(nodes - 1)]
    start, end = sample(list(range(nodes)), 2)
    return {"edges": chain + [edge(nodes) for _ in range(nodes)], "start": start, "end": end}

def node_count(trip):
    return 1 + max([max(a, b) for a, b, _ in trip["edges"]])

def renamed(trip, names):
    """The same trip, with node n called names[n]."""
    return {
        "edges": [[names[a], names[b], weight] for a, b, weight in trip["edges"]],
        "start": names[trip["start"]],
        "end": names[trip["end"]],
    }
