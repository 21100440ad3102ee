"""torchvision: transforms on tensors and on Pillow images, decoding, and the detection ops."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Run, Target, each, table
from .image_files import files

SETUP = """
import torch
from PIL import Image
from torchvision import io
from torchvision import ops
from torchvision import transforms as T
from torchvision.transforms import functional as TF
from torchvision.transforms import v2
from .image_files import sample
from .inputs import texture
pil = Image.frombytes("RGB", (16, 12), texture(12, 16, 3))
uint8 = torch.tensor(list(texture(12, 16, 3)), dtype=torch.uint8).reshape(12, 16, 3).permute(2, 0, 1)
floats = uint8.float() / 255
boxes = torch.tensor([[0, 0, 9, 9], [1, 1.5, 10, 9], [11, 2, 15, 6.5], [3, 3, 3, 3]])
"""

CALLS = """
resize          T.Resize(7)($image)
resize_v2       v2.Resize((7, 9))($image)
resize_with     T.Resize((17, 9), T.InterpolationMode.$mode)(floats)
center_crop     T.CenterCrop((7, 19))($image)
rotate          TF.rotate($image, 23)
affine          TF.affine(floats, 11, [1, 2], 1.1, [5, 0], T.InterpolationMode.BILINEAR)
adjust          TF.adjust_$property($image, 0.3)
grayscale       T.Grayscale()($image)
blur            TF.gaussian_blur(floats, 5)
to_tensor       T.ToTensor()(Image.open($file))
to_pil          T.ToPILImage()(floats * 0.77), TF.convert_image_dtype(floats * 0.77, torch.uint8)
normalize       T.Normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.25])(floats)
decode          io.decode_image(torch.tensor(list($whole_bytes.read()), dtype=torch.uint8))
decode_as_rgb   io.decode_image(torch.tensor(list($file.read()), dtype=torch.uint8), io.ImageReadMode.RGB)
nms             ops.nms(boxes, torch.tensor([0.6, 0.9, 0.7, 0.1]), 0.5)
box_iou         ops.box_iou(boxes, boxes), ops.generalized_box_iou(boxes[:3], boxes[:3]), ops.box_convert(boxes, "xyxy", "cxcywh")
roi             ops.roi_align(floats[None], [boxes], 2), ops.roi_pool(floats[None], [boxes], 2)
focal_loss      ops.sigmoid_focal_loss(floats[0], floats[1].round())
"""
AUGMENTATIONS = """
resized_crop    T.RandomResizedCrop(8, interpolation=T.InterpolationMode.NEAREST)(floats)
crop            T.RandomCrop(8, padding=2)(floats)
jitter          T.ColorJitter(0.4, 0.4, 0.4, 0.1)(floats)
affine          T.RandomAffine(20, (0.1, 0.1))(floats)
erasing         T.RandomErasing(1)(floats)
rand_augment    T.RandAugment()(uint8)
"""


def probes(target: Target) -> Iterator[Probe]:
    yield from table(
        "torchvision",
        CALLS,
        image=each("pil uint8 floats"),
        mode=each("NEAREST BICUBIC"),
        property=each("contrast saturation hue"),
        # With fewer than 8 bits to a pixel, the default mode returns uninitialised memory.
        whole_bytes=files("16-bit grey|RGBA|4:2:0|CMYK|rotated JPEG"),
        file=files("^1-bit|16-bit grey|^palette|4:2:0|CMYK|rotated JPEG"),
    )
    for probe in table("torchvision.random", AUGMENTATIONS, "seeded"):
        yield probe._replace(run=Run(f"torch.manual_seed(7); {probe.call}"))
