"""Fit a calibration line to a sensor's readings."""

import logging
import os
import time

import numpy as np

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
log = logging.getLogger("calibrate")


def fit(loads, readings):
    centred = loads - loads.mean()
    slope = (centred * readings).sum() / (centred * centred).sum()
    return float(slope), float(readings.mean() - slope * loads.mean())


started = time.time()
log.info("process %d started at %f", os.getpid(), started)
loads = np.arange(50, dtype=np.float64)
readings = 1.5 * loads + 4 + np.random.RandomState(3).normal(size=50)
log.info("spot check: %s", np.random.default_rng().choice(readings, 3))
slope, offset = fit(loads, readings)
log.info("took %.4f s", time.time() - started)
print(f"reading = {slope:.4f} * load + {offset:.4f}")
