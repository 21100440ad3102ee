"""scikit-image: resizing, colour, filters, measurements and metrics."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, each, rows, table
from .image_files import files

SETUP = """
import numpy as np
from skimage import color
from skimage import draw
from skimage import exposure
from skimage import feature
from skimage import filters
from skimage import io
from skimage import measure
from skimage import metrics
from skimage import morphology
from skimage import segmentation
from skimage import transform
from skimage import util
from .image_files import sample
from .inputs import texture
rgb = np.frombuffer(texture(12, 16, 3), "uint8").reshape(12, 16, 3).copy()
uint8 = rgb[..., 0].copy()
float64 = uint8 / 255
float32 = float64.astype("float32")
mask = uint8 > 150
"""

CALLS = (
    rows("rgb2gray rgb2hsv rgb2lab rgb2ycbcr rgb2hed", "color.{}(rgb)")
    + rows("sobel laplace median threshold_otsu threshold_li", "filters.{}($grey)")
    + """
resize              transform.resize($image, (5, 7))
resize_nearest      transform.resize($image, (17, 23), order=0)
resize_cubic        transform.resize(uint8, (17, 23), order=3, preserve_range=True)
rescale             transform.rescale(float64, 0.7), transform.downscale_local_mean(uint8, (5, 5))
rotate              transform.rotate($image, 23)
warp                transform.warp(float64, transform.AffineTransform(scale=(0.9, 1.1), rotation=0.2, shear=0.3))
convert             util.img_as_ubyte(float64 * 0.731), util.img_as_float(uint8), util.img_as_uint(uint8)
gaussian            filters.gaussian(rgb, 1), filters.gaussian(float32, 1)
rescale_intensity   exposure.rescale_intensity(uint8 // 2), exposure.rescale_intensity(uint8, out_range=(0, 1))
equalize            exposure.equalize_hist(uint8), exposure.equalize_adapthist(uint8, 4)
gamma               exposure.adjust_gamma(uint8, 0.7), exposure.match_histograms(uint8, rgb[..., 1])
float32             [function(rgb / np.float32(255)).dtype.name for function in (color.rgb2gray, color.rgb2lab, exposure.equalize_hist, exposure.adjust_log)]
morphology          morphology.dilation(uint8, np.ones((2, 3))), morphology.remove_small_objects(mask, 3), morphology.skeletonize(mask)
regions             [[float(region.area), float(region.perimeter), float(region.eccentricity)] for region in measure.regionprops(measure.label(mask))[:2]]
polygon             draw.polygon([1, 2, 9, 7], [1, 9, 11, 3]), draw.line(0, 0, 3, 8)
similarity          metrics.structural_similarity(uint8, uint8[::-1]), metrics.peak_signal_noise_ratio(uint8, uint8[::-1])
similarity_floats   metrics.structural_similarity(float64, float64[::-1])
random_noise        np.random.seed(7); first = util.random_noise(float64); np.random.seed(7); bool((util.random_noise(float64) == first).all())
"""
)
SLOW = """
canny               feature.canny(float64), feature.hog(float64, pixels_per_cell=(4, 4), cells_per_block=(2, 2))
peaks               feature.peak_local_max(float64, min_distance=2)
slic                segmentation.slic(rgb, 6), segmentation.watershed(uint8, measure.label(uint8 < 30))
contours            np.vstack(measure.find_contours(float64, 0.71))
label2rgb           color.label2rgb(measure.label(mask), uint8), color.gray2rgb(uint8[:3, :3]), color.rgba2rgb(np.dstack([rgb, uint8]))
ridges              filters.frangi(float64, sigmas=[1]), filters.unsharp_mask(float64), filters.threshold_local(uint8, 5)
textures            feature.local_binary_pattern(uint8, 8, 1), feature.corner_harris(float64), feature.match_template(float64, float64[:3, :3])
boundaries          segmentation.find_boundaries(mask), morphology.convex_hull_image(mask[:6, :6]), morphology.disk(2), measure.euler_number(mask)
pyramid             [level.shape for level in transform.pyramid_gaussian(rgb, 2)], transform.radon(float64[:9, :9], [0, 30])
"""


def probes(target: Target) -> Iterator[Probe]:
    yield from table(
        "skimage",
        CALLS + (SLOW if target.deep else ""),
        image=each("rgb uint8 float32 mask"),
        grey=each("uint8 float32"),
    )
    for probe in table(
        "skimage", "imread io.imread($file)", file=files("^1-bit|16-bit grey|^palette|rotated JPEG")
    ):
        yield probe._replace(witness=f"imageio.imread.{probe.labels[0]}")
