"""Sentence embeddings from a BERT of MiniLM's size, with random weights."""

import torch
import transformers

torch.manual_seed(0)
config = transformers.BertConfig(
    hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536
)
model = transformers.BertModel(config).eval()
embeddings = []
with torch.no_grad():
    for ids in torch.randint(30_000, (640, 48)).split(16):
        hidden = model(input_ids=ids).last_hidden_state
        embeddings.append(torch.nn.functional.normalize(hidden.mean(dim=1), dim=1))
embeddings = torch.cat(embeddings)
print(f"mean similarity {(embeddings @ embeddings.T).mean():.4f}")
