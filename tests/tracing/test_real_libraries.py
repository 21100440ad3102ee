"""Whole libraries across real upgrades: a sample of the benchmark, and Hugging Face's models."""

import pytest

from benchmarks.recordings import cases, outcome
from tests.command import findings, report, suspects
from tests.environments import TORCH, Environment
from tests.tracing.runs import errors, recorded

SAMPLE = (
    "networkx_sparse_array",  # another class with the same values
    "pillow_polygon_fill",  # a change through an object that cannot be read
    "lxml_bare_text",  # an optional package
    "jsonschema_false_and_zero",  # an iterator's length
    "sqlalchemy_true_division",  # a lazy expression
    "control_pandas_totals",
    "control_marshmallow_orders",
)
TRANSFORMERS = [
    Environment(f"{TORCH} numpy==1.26.4 transformers==4.44.2 accelerate==0.33.0"),
    Environment(f"{TORCH} numpy==1.26.4 transformers==5.27.1 accelerate"),
]
MODEL = """
import tempfile, torch, transformers
sizes = dict(n_layer=2, n_head=2, n_embd=32, vocab_size=64, bos_token_id=0, eos_token_id=0)
config = transformers.GPT2Config(**sizes, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0)
model = transformers.GPT2LMHeadModel(config)
torch.manual_seed(0)
for weight in model.parameters(): weight.data.copy_(torch.randn(weight.shape) / 20)
tokens = torch.randint(1, 64, (16, 12))
"""


@pytest.mark.slow
@pytest.mark.parametrize("case", [x for x in cases() if x["id"] in SAMPLE], ids=lambda x: x["id"])
def test_a_script_from_a_public_report(case):
    result, first = outcome(case)
    assert result == ("caught on its line" if "culprit" in case else "quiet"), first


@pytest.mark.slow
def test_a_trainers_first_loss_comes_before_its_bookkeeping():
    script = f"""{MODEL}
rows = [dict(input_ids=row, labels=row.masked_fill(row > 40, -100)) for row in tokens]
options = dict(report_to=[], use_cpu=True, per_device_train_batch_size=2)
options.update(gradient_accumulation_steps=4)
arguments = transformers.TrainingArguments(tempfile.mkdtemp(dir="."), **options)
print(transformers.Trainer(model, arguments, train_dataset=rows).train().training_loss)
"""
    (error,) = errors(recorded(TRANSFORMERS, script, "--values"))
    assert (error["code"], error["layer"]) == ("drift", "GPT2LMHeadModel")
    assert suspects(error)[0] == "transformers" and "4.1" in error["message"]
    assert error["line"]["text"].startswith("print(transformers.Trainer")


@pytest.mark.slow
def test_a_model_that_works_in_another_way_to_the_same_result_passes():
    script = MODEL + "print(model.eval().generate(tokens[:1], max_new_tokens=4).tolist())"
    result = report("diff", *recorded(TRANSFORMERS, script), status=0)
    assert findings(result, code="path", severity="note")
