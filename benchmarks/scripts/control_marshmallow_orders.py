"""Check incoming orders and add up their value."""

import logging
import os
import random
import tempfile
from datetime import datetime

from marshmallow import Schema, fields

logging.basicConfig(level=logging.INFO)
log = logging.getLogger("orders")
RAW = [{"item": item, "count": str(len(item)), "price": "2.5"} for item in ("nut", "bolt", "hinge")]


def load(records):
    order = {"item": fields.String(), "count": fields.Integer(), "price": fields.Float()}
    return Schema.from_dict(order)(many=True).load(records)


with tempfile.TemporaryDirectory() as folder:
    log.info("process %d works in %s at %s", os.getpid(), folder, datetime.now().isoformat())
    orders = load(RAW)
log.info("items %s, audit %s", {order["item"] for order in orders}, random.choice(orders))
print(len(orders), sum(order["count"] * order["price"] for order in orders))
