"""Plan the quickest delivery route across town."""

import logging
import os
import random
import time

import networkx as nx

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
log = logging.getLogger("route")
ROADS = [("depot", "mill", 4), ("mill", "inn", 3), ("depot", "inn", 9), ("inn", "farm", 2)]


def quickest(town, start, end):
    stops = nx.dijkstra_path(town, start, end)
    return stops, nx.path_weight(town, stops, "weight")


started = time.perf_counter()
town = nx.Graph()
town.add_weighted_edges_from(ROADS)
log.info("process %d knows %s", os.getpid(), set(town.nodes))
log.info("roads to survey: %s", random.sample(list(town.edges), 2))
stops, minutes = quickest(town, "depot", "farm")
log.info("planned in %.6f s", time.perf_counter() - started)
print(" > ".join(stops), minutes)
