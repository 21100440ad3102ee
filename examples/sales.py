"""A weekly report: sales by shop size, and a line through price and sales."""

import pandas as pd
from sklearn.linear_model import LinearRegression

sizes = pd.Categorical(["small", "small", "large", "large"], ["small", "medium", "large"])
sales = pd.DataFrame({"size": sizes, "price": [2.0, 3.0, 2.5, 4.0], "sold": [90, 60, 200, 120]})
by_size = sales.groupby("size")["sold"].sum()
print(f"mean over the sizes: {by_size.mean():.1f}")
slope = LinearRegression().fit(sales[["price"]], sales["sold"]).coef_[0]
print(f"sold for each unit of price: {slope:.1f}")
