"""Convolution, pooling, normalisation, resampling, attention and losses."""

from __future__ import annotations

from typing import Any, Iterator

from ...common.names import FLOAT64, REPEAT
from ..probe import Probe, Target, each, rows, table
from .grid import LAYOUTS, NARROW_FIRST, TORCH_SETUP, agreeing, expanded, in_dtypes, sweep

SETUP = (
    TORCH_SETUP
    + """
from torch.nn.attention import SDPBackend
from torch.nn.attention import sdpa_kernel
line = make(2, 4, 9)
image = make(2, 4, 5, 7)
picture = make(1, 2, 5, 7)
volume = make(2, 2, 3, 4, 5)
scale = make(4, low=0.5, high=1.5)
shift = make(4, seed=1)
faint = make(2, 4, 3, 3, low=-0.004, high=0.004)
flat = make.of([[[[1, 1, 0, 0], [1, 1, 0, -inf], [nan, 2, 2, 2], [0, 2, 2, 2]]]])
grid = make.fixed(1, 4, 5, 2, low=-1.3, high=1.3)
q = make(2, 2, 3, 8)
k = make(2, 2, 5, 8)
v = make(2, 2, 5, 8, seed=1)
keep = torch.tensor([[1, 0, 1, 1, 0], [0, 0, 0, 0, 0], [1, 1, 1, 1, 1]], device=device).bool()
bias = make.fixed(3, 5, low=-2, high=0)
tokens = make(2, 4, 8)
logits = make(4, 5, low=-3, high=3)
labels = torch.tensor([1, 4, 0, 1], device=device)
weights = make.fixed(5, low=0.5, high=2)
soft = make.fixed(4, 5, low=0, high=1)
signs = make.fixed(4, 5).sign()
others = make(4, 5, seed=1)
bounds = make.of([0, 1, 0, 1, 0.5, 0.001])
wanted = make.cast(torch.tensor([0, 1, 1, 0, 0.5, 1]))
def loaded(module):
    module = module.to(device, dtype)
    for seed, weight in enumerate(module.parameters()):
        weight.data.copy_(make.fixed(*weight.shape, seed=seed, low=-0.5, high=0.5))
    return module
def inferred(module, *inputs, **options):
    with torch.no_grad():
        return loaded(module).eval()(*inputs, **options)
def attend_with(backend, *inputs, **options):
    with sdpa_kernel(getattr(SDPBackend, backend)):
        return F.scaled_dot_product_attention(*inputs, **options)
"""
)

CONVOLUTIONS = """
conv1d              F.conv1d(line, make(4, 4, 3), shift, dilation=2)
conv2d_strided      F.conv2d(image, make(4, 4, 3, 3), shift, stride=2, padding=1)
conv2d_same         F.conv2d(image, make(1, 4, 2, 4), padding="same")
conv2d_1x1          F.conv2d(image, make(4, 4, 1, 1), stride=2)
conv2d_depthwise    F.conv2d(image, make(4, 1, 3, 3), groups=4)
conv3d              F.conv3d(volume, make(2, 2, 2, 3, 3))
conv_transpose1d    F.conv_transpose1d(line, make(4, 1, 3), stride=2, output_padding=1)
conv_transpose2d    F.conv_transpose2d(image[..., :3, :3], make(4, 4, 3, 3), stride=2)
"""
POOLING = """
max_pool            F.max_pool2d(picture, 3, 2, 1, ceil_mode=True)
max_pool_dilated    F.max_pool1d(line, 2, 1, dilation=3)
max_pool3d          F.max_pool3d(volume, 2)
avg_pool            F.avg_pool2d(picture, 3, 2, 1, ceil_mode=True)
avg_pool_unpadded   F.avg_pool2d(picture, 2, 2, 1, ceil_mode=True, count_include_pad=False)
avg_pool3d          F.avg_pool3d(volume, 2, ceil_mode=True)
adaptive_avg_pool   F.adaptive_avg_pool2d(picture, (3, 4))
adaptive_max_pool   F.adaptive_max_pool2d(picture, (3, 4))
lp_pool             F.lp_pool1d(line, 2, 3)
pad                 F.pad(picture, (2, 1, 0, 1), mode="$padding")
unfold              F.unfold(picture, 2, stride=2, padding=1)
fold                F.fold(line, (4, 4), 2)
pixel_shuffle       F.pixel_shuffle(image[:1], 2)
"""
NORMALISATION = """
batch_norm          F.batch_norm($x, None, None, scale, shift, training=True)
layer_norm          F.layer_norm($x, $x.shape[-2:])
group_norm          F.group_norm($x, 2, scale, shift)
instance_norm       F.instance_norm($x, weight=scale)
rms_norm            F.rms_norm($x, $x.shape[-2:], eps=1e-5)
"""
OTHER_LAYERS = """
batch_norm_eval     F.batch_norm(image, shift.detach(), scale.detach(), scale, shift)
running_statistics  norm = loaded(nn.BatchNorm2d(4)); norm(image + 1); norm.running_mean, norm.running_var
local_response_norm F.local_response_norm(image * 8, 3, alpha=0.1)
glu                 F.glu(line, 1)
bilinear            F.bilinear(logits, others, make(2, 5, 5))
rnn                 loaded(nn.RNN(8, 3, bidirectional=True))(tokens)
lstm                loaded(nn.LSTM(8, 4, batch_first=True, bidirectional=True))(tokens)
lstm_projected      loaded(nn.LSTM(8, 4, proj_size=3))(tokens)
gru_packed          loaded(nn.GRU(8, 3))(nn.utils.rnn.pack_sequence([tokens[0, :2], tokens[1]], enforce_sorted=False))[1]
"""
RESAMPLING = """
nearest             F.interpolate(picture, $size)
nearest_exact       F.interpolate(picture, $size, mode="nearest-exact")
area                F.interpolate(picture, $size, mode="area")
interpolate         F.interpolate(picture, $size, mode="$smooth")
aligned             F.interpolate(picture, (6, 9), mode="$smooth", align_corners=True)
antialiased         F.interpolate(picture, (3, 4), mode="$smooth", antialias=True)
linear              F.interpolate(line, scale_factor=0.7, mode="linear")
trilinear           F.interpolate(volume[:1], (2, 5, 3), mode="trilinear")
affine_grid         F.affine_grid(make(1, 2, 3), (1, 1, 4, 5))
"""
ATTENTION = """
default             F.scaled_dot_product_attention(q, k, v)
causal              F.scaled_dot_product_attention(q, k, v, is_causal=True)
float_mask          F.scaled_dot_product_attention(q, k, v, attn_mask=bias)
scaled              F.scaled_dot_product_attention(q, k, v, scale=0.9)
grouped             F.scaled_dot_product_attention(q, k[:, :1], v[:, :1], enable_gqa=True)
multi_head          loaded(nn.MultiheadAttention(8, 2))(tokens, tokens, tokens)
"""
EDGES = """
masked_row          F.scaled_dot_product_attention(q[:1, :1], k[:1, :1], v[:1, :1], attn_mask=keep)
infinite_mask       F.scaled_dot_product_attention(q[:1, :1], k[:1, :1], v[:1, :1], attn_mask=bias.masked_fill(~keep, -inf))
multi_head_masked   inferred(nn.MultiheadAttention(8, 2), q[0, 0], k[0, 0], v[0, 0], attn_mask=~keep)
max_pool_ties       F.max_pool2d(flat, 2), F.adaptive_max_pool2d(flat, 3), F.avg_pool2d(flat, 2)
rms_norm_default    F.rms_norm(faint, (3,))
constant_norm       F.layer_norm(flat[0, 0, :1, :2], (2,)), F.group_norm(flat[..., :2, :2], 1)
all_ignored         F.cross_entropy(logits, labels * 0, ignore_index=0), F.nll_loss(logits[:0], labels[:0])
infinite_logits     F.cross_entropy(logits[:3].masked_fill(~keep, -inf), labels[:3] * 0, reduction="none")
bce_bounds          F.binary_cross_entropy(bounds, wanted, reduction="none")
bce_large_logits    F.binary_cross_entropy_with_logits(bounds * 200 - 100, wanted, reduction="none")
kl_div_zeros        F.kl_div(bounds - 1, wanted, reduction="none")
l1_at_zero          F.smooth_l1_loss(bounds, wanted, beta=0, reduction="none")
nearest_halfway     F.grid_sample(picture, make.cast(torch.tensor([[[[0, 0.25], [-1, 1], [0.5, -0.75]]]])), mode="nearest", align_corners=True)
to_one_pixel        [F.interpolate(picture, size, mode="$smooth"$option) for size in ((4, 1), (1, 3), (1, 1))]
from_one_pixel      [F.interpolate(part, (2, 3), mode="$smooth"$option) for part in (picture[..., :1], picture[..., :1, :])]
same_size           F.interpolate(picture, scale_factor=1.1, mode="$smooth"), F.interpolate(picture, scale_factor=1.1)
oversized_window    F.avg_pool2d(picture, 6, 4, 2, ceil_mode=True), F.max_pool1d(line[:1, :, :2], 2, 3, 1, ceil_mode=True), F.adaptive_avg_pool1d(line[:1, :, :2], 5)
"""
# Without gradients these modules take a fused path of their own.
INFERENCE = """
encoder             inferred(nn.TransformerEncoderLayer(8, 2, 12, 0.0, batch_first=True), tokens$mask)
encoder_pre_norm    inferred(nn.TransformerEncoderLayer(8, 2, 12, 0.0, "gelu", batch_first=True, norm_first=True), tokens)
self_attention      inferred(nn.MultiheadAttention(8, 2, batch_first=True), tokens, tokens, tokens)
decoder             inferred(nn.TransformerDecoderLayer(8, 2, 12, 0.0), tokens, tokens.flip(0))
lstm                inferred(nn.LSTM(8, 4, 2), tokens)[0]
"""
# A padding mask makes torch import sympy.
PADDED = """
encoder_padded      inferred(nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 12, 0.0, batch_first=True), 1), tokens, src_key_padding_mask=torch.arange(4, device=device).expand(2, 4) > 2)
attention_padded    inferred(nn.MultiheadAttention(8, 2, batch_first=True), tokens, tokens, tokens, key_padding_mask=~keep[:2, :4])
"""
# In the 16-bit dtypes, coordinates are too coarse for the result to mean anything.
SAMPLING = """
grid_sample         F.grid_sample(picture, grid, mode="$smooth", padding_mode="$outside")
"""
# Each device may round a pixel its own way, so against float64 it is held to one grey level.
IN_UINT8 = """
uint8               F.interpolate((picture.detach() * 127 + 128).byte(), (3, 9), mode="bilinear", antialias=$antialias)
"""
UINT8_IS_CLOSE = """
uint8_levels        pixels = make.integers(256, 1, 2, 5, 7).byte(); small, exact = [F.interpolate(x, (3, 9), mode="bilinear", antialias=$antialias) for x in (pixels, pixels.cpu().double())]; ((small.cpu() - exact).abs() <= 1).all()
"""
LOSSES = (
    rows(
        "mse_loss l1_loss smooth_l1_loss huber_loss poisson_nll_loss binary_cross_entropy_with_logits multilabel_soft_margin_loss",
        "F.{}(logits, soft)",
    )
    + """
cross_entropy       F.cross_entropy(logits, labels)
weighted            F.cross_entropy(logits, labels, weights, ignore_index=4, label_smoothing=0.1)
soft_labels         F.cross_entropy(logits, soft, weights)
segmentation        F.cross_entropy(image, make.integers(4, 2, 5, 7), ignore_index=0)
nll_loss            F.nll_loss(logits, labels, weights)
bce                 F.binary_cross_entropy(logits.sigmoid(), soft)
bce_pos_weight      F.binary_cross_entropy_with_logits(logits, soft, pos_weight=weights)
kl_div              F.kl_div(logits, soft), F.kl_div(logits, -soft, reduction="batchmean", log_target=True)
gaussian_nll        F.gaussian_nll_loss(logits, soft, soft + 0.5)
multi_margin        F.multi_margin_loss(logits, labels, p=2, weight=weights)
soft_margin         F.soft_margin_loss(logits, signs)
hinge_embedding     F.hinge_embedding_loss(logits, signs)
margin_ranking      F.margin_ranking_loss(logits, others, signs, 0.5)
cosine_embedding    F.cosine_embedding_loss(logits, others, signs[:, 0])
triplet_margin      F.triplet_margin_loss(logits, others, soft, swap=True)
ctc                 F.ctc_loss(logits[:, None].log_softmax(2), labels[None, :2], [4], [2])
"""
)
# Lengths off the tile sizes of the kernels; then keys that are not contiguous.
BACKENDS = """
backend             attend_with("$backend", make(1, 1, 65, 16, low=-4, high=4), make(1, 1, 65, 16, seed=2), make(1, 1, 65, 16, seed=1)$options)
backend_strided     attend_with("$backend", make(1, 2, 9, 16), make(1, 192, 2, 16).transpose(1, 2), make(1, 192, 2, 16, seed=1).transpose(1, 2), attn_mask=make.fixed(9, 192))
"""
LOW_LOGITS = """
low_logits          query = make(1, 2, 64, 64).requires_grad_(); torch.autograd.grad(attend_with("$backend", query, make(1, 2, 192, 64), make(1, 2, 192, 64, seed=1), attn_mask=make.fixed(64, 192, low=-102, high=-98)).sum(), query)[0].isfinite().all()
"""
# Thin tensors with a dimension past 2**15 or 2**16, summed in blocks so that every element counts.
LARGE = """
channels            F.conv1d(make(1, 1, 3), make(65600, 1, 3)).reshape(40, -1).abs().mean(1)
rows                F.linear(make(2, 32800, 2), make(2, 2)).reshape(40, -1).abs().mean(1)
softmax             make(65600, 2).softmax(1)[:, 0].reshape(40, -1).mean(1)
batches             torch.bmm(make(65600, 1, 2), make(65600, 2, 1, seed=1)).reshape(40, -1).abs().mean(1)
gradient            w = make(3, 2).requires_grad_(); [torch.autograd.grad(F.linear(make(n, 2, low=0), w).sum() / n, w)[0] for n in (5, 32800)]
"""


def probes(target: Target) -> Iterator[Probe]:
    sizes = {"smaller": "(3, 4)", "by_factor": "scale_factor=1.3"}
    axes: dict[str, Any] = {
        "size": sizes,
        "smooth": each("bilinear bicubic"),
        "outside": each("zeros reflection"),
        "x": each("image"),
    }
    convolutions = list(table("torch.layer", CONVOLUTIONS))
    layers = [
        *table(
            "torch.layer",
            POOLING + NORMALISATION + OTHER_LAYERS,
            padding=each("reflect replicate circular"),
            **axes,
        ),
        *table("torch.resample", RESAMPLING, **axes),
        *table("torch.attention", ATTENTION),
        *table("torch.loss", LOSSES),
    ]
    yield from sweep(convolutions, target, "weighted", by_default=2)
    yield from sweep(layers, target, "weighted")
    yield from sweep(
        table(
            "torch.edge",
            EDGES,
            option={"aligned": ", align_corners=True", "antialiased": ", antialias=True"},
            **axes,
        ),
        target,
        "sum",
        checked=False,
    )
    # Inputs this faint show a changed epsilon, and underflow too much in 16 bits to be held to float64.
    yield from sweep(
        table("torch.layer", NORMALISATION, x=each("faint")), target, "weighted", checked=False
    )
    masks = {
        "unmasked": "",
        "bool_mask": ", torch.ones(4, 4, device=device).triu(1).bool()",
        "float_mask": ", make.fixed(4, 4, low=-2, high=0).triu(1)",
    }
    yield from sweep(
        table("torch.inference", INFERENCE + (PADDED if target.deep else ""), mask=masks),
        target,
        checked=False,
    )
    yield from sweep(table("torch.resample", SAMPLING, **axes), target, "weighted", ["float32"])
    yield from _in_uint8(target)
    yield from expanded(convolutions, target)
    if target.deep or target.device != "cpu":
        backends = each("MATH FLASH_ATTENTION EFFICIENT_ATTENTION CUDNN_ATTENTION")
        forced = table(
            "torch.attention",
            BACKENDS,
            backend=backends,
            options={"plain": "", "causal": ", is_causal=True"},
        )
        yield from in_dtypes(forced, target, NARROW_FIRST, "weighted", [FLOAT64])
        low = table("torch.attention", LOW_LOGITS, backend=backends)
        yield from in_dtypes(
            (agreeing(probe.id, probe.call, "a finite gradient", "True") for probe in low),
            target,
            NARROW_FIRST,
        )
        yield from in_dtypes(table("torch.large", LARGE), target, ["float32"], checks=[FLOAT64])


def _in_uint8(target: Target) -> Iterator[Probe]:
    antialias = each("False True")
    resized = table("torch.resample", IN_UINT8, antialias=antialias)
    yield from in_dtypes(
        resized, target, ["float32"], "weighted", (REPEAT, *LAYOUTS) if target.deep else ()
    )
    if target.deep:
        for probe in table("torch.resample", UINT8_IS_CLOSE, antialias=antialias):
            yield from in_dtypes(
                [agreeing(probe.id, probe.call, "the grey level in float64", "True")],
                target,
                ["float32"],
            )
