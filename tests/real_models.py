"""Default Adam on a real architecture, to be recorded. $FAULTY_LAYER names a layer to spoil."""

import os
import sys

import torch

torch.manual_seed(0)
if sys.argv[1] == "resnet":
    import timm

    model, inputs = timm.create_model("resnet18", num_classes=10), torch.randn(8, 3, 64, 64)
else:
    import transformers

    config = transformers.BertConfig(
        hidden_size=256,
        num_hidden_layers=4,
        num_attention_heads=4,
        intermediate_size=1024,
        num_labels=10,
    )
    model, inputs = transformers.BertForSequenceClassification(config), torch.randint(1000, (8, 32))

if "FAULTY_LAYER" in os.environ:
    layer = model.get_submodule(os.environ["FAULTY_LAYER"])
    layer.forward = lambda x, forward=layer.forward: forward(x.bfloat16().float())

optimizer = torch.optim.Adam(model.parameters())
while True:
    output = model(inputs)
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(getattr(output, "logits", output), torch.arange(8)).backward()
    optimizer.step()
