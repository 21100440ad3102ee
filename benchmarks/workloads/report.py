"""A short script: a small table, a summary and a fit."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

generator = np.random.default_rng(0)
sales = pd.DataFrame({"shop": generator.integers(20, size=5000), "price": generator.random(5000)})
sales["sold"] = 50 - 30 * sales["price"] + generator.normal(size=5000)
print(sales.groupby("shop")["sold"].mean().round(2).to_dict())
print(LinearRegression().fit(sales[["price"]], sales["sold"]).coef_.round(3))
