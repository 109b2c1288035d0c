import networkx as nx


def shortest(edges: list[list[int]], start: int, end: int) -> dict[str, object]:
    """Each edge is [node, node, weight]."""
    # A plain Graph would keep only the last of two edges between the same nodes.
    graph = nx.MultiGraph()
    graph.add_weighted_edges_from(edges)
    length, path = nx.bidirectional_dijkstra(graph, start, end)
    return {"length": length, "path": path}
