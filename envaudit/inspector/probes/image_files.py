"""Small image files with the same bytes everywhere, across bit depth, palette, alpha, EXIF, frames and subsampling."""

from __future__ import annotations

import io
import re
import struct
import zlib
from binascii import a2b_base64
from functools import lru_cache

from . import encoded_images as encoded
from .inputs import noise, random_bytes, texture

WIDTH, HEIGHT = 8, 6
_GREY, _RGB, _PALETTE, _GREY_ALPHA, _RGBA = 0, 2, 3, 4, 6
_CHANNELS = {_GREY: 1, _RGB: 3, _PALETTE: 1, _GREY_ALPHA: 2, _RGBA: 4}
_ROTATED = b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 274, 3, 1, 6, 0, 0)  # EXIF with orientation 6


def _chunk(tag: str, data: bytes) -> bytes:
    body = tag.encode() + data
    return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))


def _scanlines(depth: int, colour: int, seed: int = 0) -> bytes:
    length = WIDTH * _CHANNELS[colour] * depth // 8
    return zlib.compress(
        b"".join(b"\0" + random_bytes(length, seed + row) for row in range(HEIGHT)), 0
    )


def _png(depth: int, colour: int, after: bytes = b"", **before: bytes) -> bytes:
    chunks = {
        "IHDR": struct.pack(">IIBBBBB", WIDTH, HEIGHT, depth, colour, 0, 0, 0),
        **before,
        "IDAT": _scanlines(depth, colour),
    }
    return (
        b"\x89PNG\r\n\x1a\n"
        + b"".join(_chunk(*chunk) for chunk in chunks.items())
        + after
        + _chunk("IEND", b"")
    )


def _animated_png() -> bytes:
    first, second = (
        struct.pack(">5I2H2B", number, WIDTH, HEIGHT, 0, 0, 1, 10, 0, 0) for number in (0, 1)
    )
    frame = _chunk("fcTL", second) + _chunk(
        "fdAT", struct.pack(">I", 2) + _scanlines(8, _RGB, seed=50)
    )
    return _png(8, _RGB, after=frame, acTL=struct.pack(">II", 2, 0), fcTL=first)


def _tiff(
    pages: list[bytes], bits: int, channels: int = 1, sample_format: int = 1, orientation: int = 1
) -> bytes:
    file = b"II*\0" + struct.pack("<I", 8)
    for number, page in enumerate(pages, 1):
        start = len(file) + 2 + 11 * 12 + 4
        tags = {
            256: WIDTH,
            257: HEIGHT,
            258: bits,
            259: 1,
            262: 2 if channels == 3 else 1,
            273: start,
            274: orientation,
        }
        tags.update({277: channels, 278: HEIGHT, 279: len(page), 339: sample_format})
        entries = b"".join(
            struct.pack("<HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items()
        )
        following = start + len(page) if number < len(pages) else 0
        file += struct.pack("<H", len(tags)) + entries + struct.pack("<I", following) + page
    return file


def _bmp() -> bytes:
    pixels = texture(HEIGHT, WIDTH, 3)
    header = struct.pack(
        "<IIIIiiHH6I", 54 + len(pixels), 0, 54, 40, WIDTH, HEIGHT, 1, 24, 0, len(pixels), 0, 0, 0, 0
    )
    return b"BM" + header + pixels


def _with_exif(jpeg: bytes) -> bytes:
    return (
        jpeg[:2]
        + b"\xff\xe1"
        + struct.pack(">H", len(_ROTATED) + 8)
        + b"Exif\0\0"
        + _ROTATED
        + jpeg[2:]
    )


@lru_cache(maxsize=None)
def _files() -> dict[str, bytes]:
    count = WIDTH * HEIGHT
    return {
        "1-bit grey PNG": _png(1, _GREY),
        "2-bit grey PNG": _png(2, _GREY),
        "8-bit grey PNG": _png(8, _GREY),
        "16-bit grey PNG": _png(16, _GREY),
        "grey and alpha PNG": _png(8, _GREY_ALPHA),
        "RGB PNG": _png(8, _RGB),
        "16-bit RGB PNG": _png(16, _RGB),
        "RGBA PNG": _png(8, _RGBA),
        "palette PNG": _png(4, _PALETTE, PLTE=random_bytes(48)),
        "grey palette PNG": _png(4, _PALETTE, PLTE=bytes(17 * (index // 3) for index in range(48))),
        "transparent palette PNG": _png(
            4, _PALETTE, PLTE=random_bytes(48), tRNS=random_bytes(16, 1)
        ),
        "gamma PNG": _png(8, _RGB, gAMA=struct.pack(">I", 100000)),
        "EXIF-rotated PNG": _png(8, _RGB, eXIf=_ROTATED),
        "animated PNG": _animated_png(),
        "4:2:0 JPEG": a2b_base64(encoded.JPEG_420),
        "4:2:2 JPEG": a2b_base64(encoded.JPEG_422),
        "4:4:4 JPEG": a2b_base64(encoded.JPEG_444),
        "grey JPEG": a2b_base64(encoded.JPEG_GREY),
        "progressive JPEG": a2b_base64(encoded.JPEG_PROGRESSIVE),
        "CMYK JPEG": a2b_base64(encoded.JPEG_CMYK),
        "EXIF-rotated JPEG": _with_exif(a2b_base64(encoded.JPEG_444)),
        "still GIF": a2b_base64(encoded.GIF_STILL),
        "grey GIF": a2b_base64(encoded.GIF_GREY),
        "animated GIF": a2b_base64(encoded.GIF_ANIMATED),
        "transparent animated GIF": a2b_base64(encoded.GIF_TRANSPARENT),
        "lossy WebP": a2b_base64(encoded.WEBP_LOSSY),
        "RGB BMP": _bmp(),
        "10-bit PGM": b"P5 %d %d 1023\n" % (WIDTH, HEIGHT)
        + struct.pack(f">{count}H", *(4 * v for v in random_bytes(count))),
        "RGB TIFF": _tiff([texture(HEIGHT, WIDTH, 3)], 8, channels=3),
        "16-bit TIFF": _tiff([random_bytes(2 * count)], 16),
        "float TIFF": _tiff([struct.pack(f"<{count}f", *noise(count))], 32, sample_format=3),
        "rotated TIFF": _tiff([random_bytes(count)], 8, orientation=6),
        "multi-page TIFF": _tiff([random_bytes(count, page) for page in range(3)], 8),
    }


def sample(name: str) -> io.BytesIO:
    return io.BytesIO(_files()[name])


def files(pattern: str = "") -> dict[str, str]:
    """A table's axis over the files whose names match."""
    names = filter(re.compile(pattern).search, _files())
    return {
        re.sub("[-:]", "", name).replace(" ", "_").lower(): f'sample("{name}")' for name in names
    }
