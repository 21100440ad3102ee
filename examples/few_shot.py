"""A recurrent model that sees two glyphs once each, then says which of them a third image shows.

The glyphs are 1-bit PNGs, as Omniglot's are. The exit status is 1 if the model does not learn.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import imageio
import numpy as np
import torch
from PIL import Image
from torch import nn

GLYPHS, SIDE = 6, 12
warnings.simplefilter("ignore", DeprecationWarning)


def load_glyphs():
    with tempfile.TemporaryDirectory() as folder:
        glyphs = np.random.RandomState(0).rand(GLYPHS, SIDE, SIDE) < 0.3
        paths = [Path(folder, f"{number}.png") for number in range(GLYPHS)]
        for path, strokes in zip(paths, glyphs, strict=True):
            Image.fromarray(strokes).save(path)
        images = [imageio.imread(path) / 255 for path in paths]
    return torch.tensor(np.stack(images), dtype=torch.float32).flatten(1)


class Learner(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.LSTM(SIDE * SIDE, 48, num_layers=2, batch_first=True)
        self.head = nn.Linear(48, 2)

    def forward(self, episodes):
        return self.head(self.rnn(episodes)[0][:, -1])


def episodes(glyphs, count=64):
    shown = torch.rand(count, GLYPHS).argsort()[:, :2]
    answers = torch.randint(2, (count,))
    images = glyphs[torch.cat([shown, shown.gather(1, answers[:, None])], dim=1)]
    return images + 0.1 * torch.randn_like(images), answers


torch.manual_seed(0)
glyphs, model = load_glyphs(), Learner()
optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
for _ in range(400):
    inputs, answers = episodes(glyphs)
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(inputs), answers).backward()
    optimizer.step()
inputs, answers = episodes(glyphs, 1000)
accuracy = (model(inputs).argmax(1) == answers).float().mean().item()
print(f"accuracy {accuracy:.2f}")
sys.exit(accuracy < 0.9)
