"""List the wells that lie inside a protected zone's bounding box."""

from shapely.geometry import Point, box
from shapely.strtree import STRtree

WELLS = {"north": (2, 9), "mill": (4, 4), "farm": (5, 6), "quarry": (11, 1)}


def wells_in(zone, points):
    tree = STRtree(list(points.values()))
    hits = tree.query(zone)  # <- changes
    found = list(hits)
    return [name for name, point in points.items() if any(point is hit for hit in found)]


points = {name: Point(x, y) for name, (x, y) in WELLS.items()}
zone = box(3, 3, 7, 7)
gap = zone.distance(points["quarry"])
print(f"area {zone.area}, quarry {gap:.2f} away, inside: {wells_in(zone, points)}")
