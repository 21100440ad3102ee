"""Score the real split of the karate club as a baseline for community detection."""

import networkx as nx
from networkx.algorithms.community import modularity


def factions(graph):
    members = {}
    for person, club in nx.get_node_attributes(graph, "club").items():
        members.setdefault(club, []).append(person)
    return [members[club] for club in sorted(members)]


club = nx.karate_club_graph()  # <- changes
groups = factions(club)
crossing = nx.cut_size(club, groups[0], groups[1])
clustering = nx.average_clustering(club)
score = modularity(club, groups)
print(f"{crossing} ties cross, clustering {clustering:.3f}, modularity {score:.4f}")
