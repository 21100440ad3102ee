"""Hugging Face tokenizers, loaded from JSON as a model's tokenizer file is."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, each, table

SETUP = """
import json
from tokenizers import AddedToken
from tokenizers import Tokenizer
text = " H\\u00e9llo,  w\\u00f6rld's \\ufb01 12.5\\t\\u4f60\\u597d \\U0001f600\\n"
pieces = ["<unk>", "l", "o", "w", "e", "r", " ", "lo", "low", "er", "lower", "##er", "<0x21>", "\\u2581", "\\u2581low", "."] + ["<0x%02X>" % byte for byte in range(256) if byte != 33]
vocab = {piece: index for index, piece in enumerate(pieces)}
bpe = {"type": "BPE", "vocab": vocab, "merges": ["l o", "lo w", "e r"], "unk_token": "<unk>"}
wordpiece = {"type": "WordPiece", "vocab": vocab, "unk_token": "<unk>", "continuing_subword_prefix": "##", "max_input_chars_per_word": 99}
unigram = {"type": "Unigram", "unk_id": 0, "vocab": [[piece, -1.0 - len(piece) / 3] for piece in pieces]}
alphabet = ["<unk>", *sorted({*map(chr, range(0x310)), *text, "\\u2581"})]
by_letter = {**bpe, "merges": [], "continuing_subword_prefix": "##", "vocab": {piece: index for index, piece in enumerate(alphabet + ["##" + each for each in alphabet])}}
metaspace = {"type": "Metaspace", "replacement": "\\u2581", "add_prefix_space": True}
bytelevel = {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True}
def loaded(model, added=(), special=(), **stages):
    tokenizer = Tokenizer.from_str(json.dumps({"version": "1.0", "model": model, **stages}))
    tokenizer.add_tokens(list(added))
    tokenizer.add_special_tokens(list(special))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
"""

CALLS = """
encode          [loaded($model).encode(word).ids for word in ("lower", "lowerer", "low!! wore", "")]
bpe_option      [loaded({**bpe, "$option": True}).encode(word).ids for word in ("lower", "low!?? wore")]
add_tokens      loaded(bpe, added=[$token]).encode("lower new low").ids
special_tokens  tokenizer = loaded(bpe, special=["<s>"]); ids = tokenizer.encode("<s> low<s>er").ids; ids, tokenizer.decode(ids)
prefix_space    loaded(bpe, added=["<s>"], pre_tokenizer=metaspace).encode("low<s>er low").ids
normalize       loaded(by_letter, normalizer={"type": "$normalizer"}).encode(text).ids
bert_normalize  loaded(by_letter, normalizer={"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True, "strip_accents": None, "lowercase": True}).encode(text).ids
pre_tokenize    loaded(by_letter, pre_tokenizer=$splitter).encode(text).ids
decode          loaded(bpe, decoder=$decoder).decode([14, 11, 14, 15, 12])
truncate        loaded(bpe, truncation={"direction": "Right", "max_length": 5, "strategy": "LongestFirst", "stride": 0}).encode("low wore lo").ids
saved           json.dumps(json.loads(Tokenizer.from_str(json.dumps({"version": "1.0", "model": bpe})).to_str())["model"]["merges"])
pair            pair = loaded(bpe, post_processor={"type": "BertProcessing", "sep": ["w", 3], "cls": ["e", 4]}).encode("low", "er"); pair.ids, pair.type_ids
offsets         loaded(by_letter, pre_tokenizer=bytelevel).encode(text).offsets
word_offsets    loaded(by_letter, pre_tokenizer=bytelevel, post_processor=$processor).encode(["low", "er"], is_pretokenized=True).offsets
"""


def probes(target: Target) -> Iterator[Probe]:
    found = table(
        "tokenizers",
        CALLS,
        model=each("bpe wordpiece unigram"),
        option=each("fuse_unk byte_fallback ignore_merges"),
        token={
            "new": '"new"',
            "known": '"o"',
            "stripping": 'AddedToken("new", lstrip=True, single_word=True)',
        },
        normalizer=each("NFKC NFD Lowercase Nmt"),
        splitter={
            **each("metaspace bytelevel"),
            **each("BertPreTokenizer Whitespace Punctuation", '{{"type": "{}"}}'),
        },
        processor={
            "bytelevel": "bytelevel",
            "roberta": '{**bytelevel, "type": "RobertaProcessing", "sep": ["w", 3], "cls": ["e", 4]}',
        },
        decoder={
            **each("metaspace bytelevel"),
            "wordpiece": '{"type": "WordPiece", "prefix": "##", "cleanup": True}',
        },
    )
    for probe in found:
        # tokenizers 1.0 picks at random, each time that it loads, between two pieces for one byte.
        yield (
            probe._replace(repeats=8) if probe.id == "tokenizers.pre_tokenize.bytelevel" else probe
        )
