"""Races between textgauge and its peers. Each module in `races/` defines `races()`."""

import os

# One thread on both sides. The libraries read these when they load.
os.environ.update(RAYON_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
