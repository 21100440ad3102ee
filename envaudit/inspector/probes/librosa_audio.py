"""librosa: spectra, resampling and features. Its imports and its compiler are slow, so only --deep runs these."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, rows, table

SETUP = """
import io
import librosa
import numpy as np
import wave
from .inputs import noise
y = (np.sin(np.arange(4500) * 0.13) * 0.6 + np.array(noise(4500)) * 0.3).astype("float32")
def wav():
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((2, 2, 16000, 0, "NONE", ""))
        writer.writeframes((y * 32000).astype("<i2").tobytes())
    return io.BytesIO(file.getvalue())
"""

CALLS = (
    rows(
        "melspectrogram mfcc rms chroma_stft spectral_centroid spectral_bandwidth spectral_rolloff spectral_contrast spectral_flatness zero_crossing_rate",
        "librosa.feature.{}(y=y)",
    )
    + """
stft            np.abs(librosa.stft(y, n_fft=256))[::8]
stft_explicit   np.abs(librosa.stft(y, n_fft=256, pad_mode="reflect"))[::8]
istft           librosa.istft(librosa.stft(y, n_fft=256))[:500]
resample        librosa.resample(y, orig_sr=22050, target_sr=8000)
load            librosa.load(wav())
load_native     librosa.load(wav(), sr=None, mono=False)
mel_filters     librosa.filters.mel(sr=16000, n_fft=64, n_mels=8)
decibels        librosa.power_to_db(y[:50] ** 2), librosa.amplitude_to_db(np.abs(y[:50]), ref=np.max)
trim            librosa.effects.trim(np.pad(y, 4000, mode="constant"))[1], librosa.effects.preemphasis(y[:40])
pitch           librosa.yin(y, fmin=200, fmax=900), librosa.piptrack(y=y)[0].max(axis=0)
explicit_ref    librosa.effects.trim(y * np.exp(-np.arange(4500) / 300), top_db=20, ref=0.1, frame_length=64, hop_length=16)[1], librosa.power_to_db(y[:9] ** 2, ref=0.1)
onsets          librosa.onset.onset_strength(y=y), librosa.feature.delta(y[:40])
time_stretch    librosa.effects.time_stretch(y, rate=1.2).shape, librosa.mu_compress(y[:20])
"""
)


def probes(target: Target) -> Iterator[Probe]:
    return table("librosa", CALLS)
