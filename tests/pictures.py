"""Synthetic covers that behave like photographs: smooth parts, edges and noise."""

import io

import numpy as np
from PIL import Image


def photo(height=64, width=80, channels=None, seed=0):
    rng = np.random.default_rng(seed)
    rows, columns = np.mgrid[:height, :width]
    planes = []
    for _ in range(channels or 1):
        shading = 128 + 70 * np.sin(rows / rng.uniform(9, 30) + columns / rng.uniform(9, 30))
        grain = 0.4 + 14 * (np.sin(columns / 11 + rng.uniform(0, 6)) * np.cos(rows / 13) > 0.3)
        planes.append(shading + grain * rng.standard_normal((height, width)))
    samples = np.stack(planes, axis=-1) if channels else planes[0]
    return samples.round().clip(0, 255).astype(np.uint8)


def encoded(samples, format="PNG", **options):
    buffer = io.BytesIO()
    Image.fromarray(samples).save(buffer, format, **options)
    return buffer.getvalue()
