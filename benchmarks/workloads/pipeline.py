"""A pandas and scikit-learn pipeline on a million rows."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ROWS = 1_000_000
rng = np.random.default_rng(0)
orders = pd.DataFrame(
    {
        "shop": rng.choice([f"shop {number}" for number in range(200)], ROWS),
        "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 3e7, ROWS), "s"),
        "units": rng.integers(1, 9, ROWS),
        "price": rng.gamma(2, 20, ROWS),
        "discount": np.where(rng.random(ROWS) < 0.1, np.nan, rng.random(ROWS) / 2),
    }
)
orders["discount"] = orders["discount"].fillna(0)
orders["total"] = orders["units"] * orders["price"] * (1 - orders["discount"])
orders["hour"] = orders["at"].dt.hour
usual = orders.groupby("shop")["total"].mean().rename("usual").reset_index()
orders = orders.merge(usual, on="shop").sort_values("at")
orders = orders[orders["total"] < orders["total"].quantile(0.99)]

features = orders[["units", "price", "discount", "hour", "usual"]]
returned = orders["total"] + rng.normal(0, 80, len(orders)) > 200
x_train, x_test, y_train, y_test = train_test_split(features, returned, random_state=0)
model = make_pipeline(StandardScaler(), LogisticRegression()).fit(x_train, y_train)
print(f"AUC {roc_auc_score(y_test, model.predict_proba(x_test)[:, 1]):.4f}")
