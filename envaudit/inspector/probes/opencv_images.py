"""OpenCV: decoding, colour, geometry, filters and shapes, across dtypes, channels and interpolations."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, each, rows, table
from .image_files import files

SETUP = """
import cv2
import numpy as np
from .image_files import sample
from .inputs import random_bytes
from .inputs import texture
bgr = np.frombuffer(texture(12, 16, 3), "uint8").reshape(12, 16, 3)
grey = bgr[..., 0].copy()
float32 = bgr.astype("float32") / 255
float64 = grey / 255
int16 = grey.astype("int16") * 9 - 999
uint16 = bgr.astype("uint16") * 257
colours = np.frombuffer(random_bytes(3 * 64 * 64), "uint8").reshape(64, 64, 3)
mask = (grey > 150).astype("uint8")
affine = np.array([[0.93, 0.21, 1.3], [-0.17, 1.07, 0.6]])
perspective = np.vstack([affine, [0.004, 0.003, 1]])
polygon = np.array([[1, 3], [11, 1], [14, 7], [8, 6], [3, 10]], "int32")
canvas = np.zeros((12, 16), "uint8")
def decode(file, *flags):
    return cv2.imdecode(np.frombuffer(file.read(), "uint8"), *flags)
"""

READING = """
imdecode            decode($file, cv2.IMREAD_COLOR)
imdecode_unchanged  decode($deep, cv2.IMREAD_UNCHANGED)
imdecode_grey       decode($colour, cv2.IMREAD_GRAYSCALE)
imencode_jpeg       cv2.imdecode(cv2.imencode(".jpg", bgr)[1], cv2.IMREAD_COLOR)
"""
PIXELS = """
cvtcolor            cv2.cvtColor(colours, cv2.COLOR_$conversion)
cvtcolor_float      cv2.cvtColor(float32, cv2.COLOR_BGR2GRAY), cv2.cvtColor(float32, cv2.COLOR_BGR2HSV)
resize              cv2.resize($image, (11, 7))
resize_with         cv2.resize(bgr, (11, 7), interpolation=cv2.INTER_$any), cv2.resize(float32, None, fx=1.3, fy=1.3, interpolation=cv2.INTER_$any)
warpaffine          cv2.warpAffine($image, affine, (14, 10), flags=cv2.INTER_$simple)
warpaffine_border   cv2.warpAffine(bgr, affine, (14, 10), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
warpperspective     cv2.warpPerspective($image, perspective, (14, 10))
remap               cv2.remap(bgr, float32[..., 0] * 15, float32[..., 1] * 11, cv2.INTER_$simple)
gaussianblur        cv2.GaussianBlur($image, (5, 5), 1.1)
blur                cv2.blur(bgr, (3, 4)), cv2.medianBlur(bgr, 3), cv2.pyrDown(bgr)
bilateralfilter     cv2.bilateralFilter(bgr, 5, 40, 3)
filter2d            cv2.filter2D(float32, -1, affine), cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Laplacian(grey, cv2.CV_16S)
canny               cv2.Canny(grey, 200, 500)
threshold           cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU), cv2.adaptiveThreshold(grey, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 5, 2)
histogram           cv2.equalizeHist(grey), cv2.createCLAHE(2, (2, 2)).apply(grey), cv2.calcHist([grey], [0], None, [8], [0, 256])
arithmetic          cv2.addWeighted(bgr, 0.375, bgr[::-1], 0.75, 2), cv2.add(bgr, 99), cv2.divide(float32, np.floor(float32 * 2)), cv2.normalize(float64, None, 0, 9, cv2.NORM_MINMAX)
morphology          cv2.morphologyEx(grey, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (4, 5)))
distancetransform   cv2.distanceTransform(mask, cv2.DIST_L2, 3)
"""
SHAPES = (
    rows("boundingRect contourArea convexHull minEnclosingCircle", "cv2.{}(polygon)")
    + """
minarearect         cv2.minAreaRect(polygon), cv2.boxPoints(cv2.minAreaRect(polygon))
minarearect_upright cv2.minAreaRect(np.array([[0, 0], [6, 0], [6, 2], [0, 2]], "float32"))
approxpolydp        cv2.approxPolyDP(polygon, 2, True), cv2.arcLength(polygon, True)
findcontours        found = cv2.findContours(mask, cv2.RETR_TREE, cv2.CHAIN_APPROX_SIMPLE); len(found), np.vstack(found[-2]), found[-1]
components          cv2.connectedComponentsWithStats(mask)
nmsboxes            cv2.dnn.NMSBoxes([[0, 0, 9, 9], [1, 1, 9, 9], [30, 2, 4, 4]], [0.6, 0.9, 0.7], 0.5, 0.4)
blobfromimage       cv2.dnn.blobFromImage(bgr, 1 / 255, (8, 6), (9, 8, 7), True)
transforms          cv2.getRotationMatrix2D((3, 4), 20, 1.1), cv2.getPerspectiveTransform(polygon[:4].astype("float32"), polygon[1:].astype("float32")), cv2.Rodrigues(affine[0])[0]
fillpoly            cv2.fillPoly(canvas, [polygon * 2 - 5], 1)
fillpoly_clipped    [cv2.fillPoly(np.zeros((24, 24), "uint8"), [corners], 1) for corners in colours[0, :20, :2].reshape(4, 5, 2).astype("int32") // 7 - 6]
drawcontours        cv2.drawContours(canvas, [polygon], 0, 1, -1), cv2.fillConvexPoly(canvas * 0, polygon[:3], 1), cv2.ellipse(canvas * 0, (8, 6), (6, 3), 20, 0, 360, 1, -1)
line                cv2.line(canvas, (1, 2), (14, 9), 255, 2), cv2.circle(canvas.copy(), (8, 6), 4, 99, -1, cv2.LINE_AA)
puttext             cv2.putText(canvas, "Ag", (0, 9), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 255), cv2.getTextSize("Ag", cv2.FONT_HERSHEY_SIMPLEX, 1, 1)
houghlines          drawn = cv2.line(np.zeros((40, 40), "uint8"), (2, 9), (37, 9), 255); cv2.HoughLinesP(drawn, 1, 0.1, 9), cv2.HoughLines(drawn, 1, np.pi / 2, 20)
points              cv2.findNonZero(mask), cv2.goodFeaturesToTrack(grey, 3, 0.1, 2), cv2.perspectiveTransform(polygon[None] * 1.0, perspective)
moments             cv2.moments(polygon)["m11"], cv2.meanStdDev(bgr), cv2.minMaxLoc(grey), cv2.reduce(float64, 0, cv2.REDUCE_AVG)
vectors             cv2.add(affine[0], affine[1]), cv2.GaussianBlur(float64[0], (3, 3), 1), cv2.resize(bgr[..., :1], (4, 3))
matchtemplate       cv2.matchTemplate(float32[:6, :7], float32[:4, :4], cv2.TM_CCORR)
camera              cv2.undistort(grey, np.array([[9, 0, 8], [0, 9, 6], [0, 0, 1.0]]), np.array([0.1, 0, 0, 0])), cv2.findHomography(polygon, polygon * 2 + 1)[0]
"""
)
# So few points leave the fit nearly singular, and Arm rounds it to another ellipse.
ELLIPSE = "fitellipse cv2.setRNGSeed(0); cv2.fitEllipse(polygon)"


def probes(target: Target) -> Iterator[Probe]:
    yield from table(
        "opencv",
        READING,
        file=files("PNG|JPEG|WebP|rotated"),
        deep=files("bit|alpha|RGBA|transparent p|float"),
        colour=files("RGB PNG|4:2:0"),
    )
    yield from table(
        "opencv",
        PIXELS + SHAPES,
        conversion=each("BGR2GRAY BGR2HSV HSV2BGR BGR2Lab BGR2YCrCb BGR2YUV"),
        image=each("bgr grey float32 float64 int16 uint16"),
        simple=each("NEAREST LINEAR"),
        any=each("NEAREST AREA CUBIC LANCZOS4"),
    )
    yield from table("opencv", ELLIPSE, "unspecified")
