"""Summarise how much the rainfall varies at each station."""

import numpy as np
import xarray as xr


def describe(field):
    units = field.attrs.get("units", "no units")
    return f"{field.values.round(2).tolist()} ({units})"


amounts = np.random.default_rng(8).gamma(2.0, 3.0, size=(30, 3))
coords = {"day": np.arange(30), "station": ["hill", "port", "town"]}
rain = xr.DataArray(amounts, coords=coords, dims=("day", "station"), attrs={"units": "mm"})
fortnight = rain.sel(day=slice(0, 13))
by_station = fortnight.transpose("station", "day")
spread = by_station.var("day")  # <- changes
print("variance:", describe(spread))
