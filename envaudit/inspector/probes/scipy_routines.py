"""SciPy: statistics, image and signal processing, interpolation, distances and sparse matrices."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, each, rows, table

SETUP = """
import numpy as np
from scipy import fft
from scipy import integrate
from scipy import interpolate
from scipy import linalg
from scipy import ndimage
from scipy import optimize
from scipy import signal
from scipy import sparse
from scipy import special
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial import distance
from scipy.spatial import transform
from .inputs import noise
from .inputs import random_bytes
from .inputs import texture
x = np.array(noise(42)).reshape(6, 7)
a = np.array(noise(12, 1))
b = np.array(noise(12, 2)) + a
wave = np.array(noise(64, 3))
ties = np.frombuffer(random_bytes(24), "uint8").reshape(3, 8) % 4
gaps = np.array([2, np.nan, 1, 2, 5, -7])
edges = np.array([-800, -1, 0, 1e-20, 0.5, 1, 800, np.inf, np.nan])
image = np.frombuffer(texture(6, 7), "uint8").reshape(6, 7)
square = x[:4, :4] + 3 * np.eye(4)
knots = np.linspace(0, 1, 12)
points = np.linspace(0, 1, 9) ** 2
matrix = sparse.coo_matrix(([1, 2, 3, 0], ([0, 0, 2, 1], [1, 1, 0, 2])))
"""

STATISTICS = (
    rows("skew kurtosis zscore iqr sem rankdata median_abs_deviation", "stats.{}(x)")
    + rows(
        "pearsonr spearmanr kendalltau ttest_ind ttest_rel mannwhitneyu wilcoxon ks_2samp kruskal levene",
        "tuple(stats.{}(a, b))",
    )
    + """
mode            tuple(stats.mode(ties, axis=1))
mode_flat       tuple(stats.mode(ties[0]))
with_nan        stats.rankdata(gaps), stats.zscore(gaps), np.asarray(stats.skew(gaps, nan_policy="omit"))
constant        stats.skew(np.ones(5)), stats.kurtosis(np.ones(5)), stats.zscore(np.ones(3)), stats.pearsonr(np.ones(3), a[:3])[0]
tied_tests      tuple(stats.mannwhitneyu(*ties[:2])), tuple(stats.wilcoxon(ties[0] - 1.0)), stats.rankdata(ties[0])
float32         stats.zscore(a.astype("float32")), stats.skew(a.astype("float32")), stats.rankdata(a.astype("float32"))
entropy         stats.entropy(ties[0]), stats.entropy(ties[0] + 1, ties[1] + 1), stats.wasserstein_distance(a, b)
linregress      tuple(stats.linregress(a, b))
chi2            stats.chi2_contingency(ties[:2, :2] + 4)[1], stats.fisher_exact(ties[:2, :2] + 1)[1]
percentile      stats.percentileofscore(ties[0], 2), stats.trim_mean(a, 0.2)
boxcox          stats.boxcox(a + 2, 0.3), stats.yeojohnson(a, 1.4)
kde             stats.gaussian_kde(a)(points)
more_tests      tuple(stats.shapiro(a)), tuple(stats.normaltest(wave)), tuple(stats.kstest(a, "norm")), tuple(stats.f_oneway(a, b)), stats.anderson(a).critical_values
summaries       stats.gmean(a + 2), stats.hmean(ties[0]), stats.variation(a), stats.moment(a, 3), stats.tmax(ties[0]), stats.binned_statistic(a, b, bins=3)[0]
distributions   stats.norm.cdf(edges), stats.t.ppf(points, 3), stats.beta.pdf(points, 0.5, 2), stats.binom.sf(3, 9, points)
"""
)
IMAGES = """
zoom            ndimage.zoom($image, 1.4, order=$order)
shift           ndimage.shift(x, (0.5, -1.3), mode="$border")
shift_linear    ndimage.shift(x, (0.4, -2.3), order=1, mode="$border")
rotate          ndimage.rotate($image, 31)
affine          ndimage.affine_transform(x, [[0.9, 0.2], [-0.1, 1.1]], (0.3, 0.1))
coordinates     ndimage.map_coordinates(x, [a * 4 + 2, b + 3])
gaussian        ndimage.gaussian_filter($image, 1.2)
uniform         ndimage.uniform_filter($image, 4)
median          ndimage.median_filter(image, 4), ndimage.median_filter(wave, 4)
sobel.x         ndimage.sobel(x)
convolve        ndimage.convolve(x, x[:2, :3])
label           ndimage.label(x > 0)[0], np.array(ndimage.center_of_mass(image))
morphology      ndimage.binary_erosion(x > -0.7), ndimage.binary_fill_holes(x > 0), ndimage.distance_transform_edt(x > -0.5)
"""
# Negative floats are cast to uint8, which x86 wraps and Arm clamps.
OVERFLOW = "sobel.image ndimage.sobel(image)"
SIGNALS = """
resample        signal.resample(wave, 40), signal.resample_poly(wave, 2, 3), signal.decimate(wave, 2)
filter          signal.filtfilt(*signal.butter(3, 0.3), wave), signal.lfilter(signal.firwin(9, 0.4), 1, wave)
smooth          signal.savgol_filter(wave, 7, 2), signal.medfilt(wave), signal.detrend(wave)
stft            np.abs(signal.stft(wave, nperseg=16)[2])
spectrogram     signal.spectrogram(wave, nperseg=16)[2], signal.welch(wave, nperseg=16)[1]
convolve        signal.convolve(wave, a, "same"), signal.correlate(image[0], image[1]), signal.convolve2d(x, x[:2, :2], "same")
peaks           signal.find_peaks(wave, distance=4)[0], signal.find_peaks(ties.ravel())[0]
window          signal.get_window("hann", 8), np.abs(signal.hilbert(a))
fft             fft.dct(a), fft.rfft(a.astype("float32")), fft.next_fast_len(1021)
"""
OTHERS = (
    rows("expit logit erf erfinv gammaln digamma", "special.{}(edges)")
    + """
softmax         special.softmax(x), special.log_softmax(x, 1), special.logsumexp(x, 1), special.logsumexp([-np.inf, -np.inf])
cdist           distance.cdist(x, x[:3] + 1, "$metric")
jaccard         distance.pdist(ties, "jaccard"), distance.jaccard([0, 0], [0, 0]), distance.cosine([0.0, 0], [1, 2])
linkage         hierarchy.linkage(x, "ward"), hierarchy.fcluster(hierarchy.linkage(x), 3, "maxclust")
rotation        transform.Rotation.from_euler("xyz", a[:3] * 3).as_quat(), transform.Rotation.from_quat(a[:4]).as_euler("zyx")
interp1d        interpolate.interp1d(knots, a, "$spline")(points)
splines         interpolate.CubicSpline(knots, a)(points), interpolate.PchipInterpolator(knots, a)(points), interpolate.Akima1DInterpolator(knots, a)(points)
regular_grid    interpolate.RegularGridInterpolator((range(6), range(7)), x)(np.abs(x[:, :2]) * 5)
integrate       integrate.simpson(a, x=knots), integrate.trapezoid(a), integrate.quad(np.cos, 0, 2)[0]
assignment      optimize.linear_sum_assignment(x)
sparse          matrix.tocsr(), matrix * matrix, np.asarray(matrix.mean(axis=0)), matrix.tocsr().nnz, matrix.tocsr().indices
linalg          linalg.expm(square), linalg.sqrtm(square @ square.T), linalg.pinv(x), linalg.lstsq(x.T, a[:7])[0]
"""
)
STREAMS = """
rvs             stats.$distribution.rvs(size=5, random_state=7)
sparse          sparse.random(4, 5, 0.3, random_state=7)
"""


def probes(target: Target) -> Iterator[Probe]:
    yield from table("scipy.stats", STATISTICS)
    yield from table(
        "scipy.ndimage",
        IMAGES,
        image=each("x image"),
        order=each("0 3"),
        border=each("constant nearest reflect wrap"),
    )
    yield from table("scipy.ndimage", OVERFLOW, "unspecified", "overflow")
    yield from table("scipy.signal", SIGNALS)
    yield from table(
        "scipy",
        OTHERS,
        metric=each("euclidean cosine correlation seuclidean"),
        spline=each("linear nearest cubic"),
    )
    distributions = {
        "norm": "norm",
        "truncnorm": "truncnorm(-2, 2)",
        "beta": "beta(2, 3)",
        "poisson": "poisson(4)",
    }
    yield from table("scipy.random", STREAMS, "seeded", distribution=distributions)
