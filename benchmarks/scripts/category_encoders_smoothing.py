"""Encode districts by their typical rent before fitting a price model."""

import numpy as np
import pandas as pd
from category_encoders import TargetEncoder


def make_flats(count):
    rng = np.random.default_rng(2)
    flats = pd.DataFrame({"district": rng.choice(["dock", "park", "centre"], size=count)})
    base = flats["district"].map({"dock": 700, "park": 950, "centre": 1300})
    return flats, base + rng.normal(scale=60, size=count)


flats, rents = make_flats(45)
encoder = TargetEncoder(cols=["district"]).fit(flats, rents)  # <- changes
listings = pd.DataFrame({"district": ["centre", "dock", "suburb"]})
encoded = encoder.transform(listings)
print(encoded["district"].round(1).tolist())
