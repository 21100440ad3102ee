"""Total a week's sales by shop."""

import logging
import tempfile
from datetime import datetime
from pathlib import Path

import pandas as pd

logging.basicConfig(level=logging.INFO)
log = logging.getLogger("sales")


def totals(path):
    sales = pd.read_csv(path)
    log.info("shops %s, sample %s", set(sales["shop"]), sales.sample(2).to_dict("records"))
    return sales.groupby("shop")["amount"].sum().sort_values(ascending=False)


week = pd.DataFrame({"shop": ["quay", "mall", "lane"] * 4, "amount": range(10, 130, 10)})
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "sales.csv"
    week.to_csv(path, index=False)
    log.info("wrote %s at %s", path, datetime.now())
    by_shop = totals(path)
print(by_shop.to_dict())
