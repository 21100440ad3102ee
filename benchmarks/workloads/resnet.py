"""Steps of Adam on a ResNet-18. It prints the seconds that each takes."""

import time

import timm
import torch

torch.manual_seed(0)
model, images = timm.create_model("resnet18"), torch.randn(8, 3, 224, 224)
optimizer = torch.optim.Adam(model.parameters())
for _ in range(30):
    start = time.perf_counter()
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(images), torch.arange(8)).backward()
    optimizer.step()
    print(time.perf_counter() - start)
