"""Count the two-leg journeys in a small ferry network."""

import networkx as nx

ROUTES = [("Ard", "Bay"), ("Bay", "Cove"), ("Cove", "Dun"), ("Bay", "Dun"), ("Dun", "Eye")]


def two_leg_journeys(graph, ports):
    links = nx.adjacency_matrix(graph, nodelist=ports)  # <- changes
    journeys = (links * links).toarray()
    return dict(zip(ports, journeys.sum(axis=1).tolist(), strict=True))


ferries = nx.Graph()
ferries.add_edges_from(ROUTES)
ports = sorted(ferries.nodes)
longest = nx.diameter(ferries)
density = nx.density(ferries)
print(longest, density, two_leg_journeys(ferries, ports))
