"""Hugging Face tokenizers, loaded from JSON as a model's tokenizer file is."""

from __future__ import annotations

from typing import Iterator

from ..probe import Probe, Target, each, table

SETUP = """
import json
from tokenizers import AddedToken
from tokenizers import Tokenizer
from tokenizers import decoders
from tokenizers import normalizers
from tokenizers import pre_tokenizers
from tokenizers import processors
text = " H\\u00e9llo,  w\\u00f6rld's \\ufb01 12.5\\t\\u4f60\\u597d \\U0001f600\\n"
pieces = ["<unk>", "l", "o", "w", "e", "r", " ", "lo", "low", "er", "lower", "##er", "<0x21>", "\\u2581"]
vocab = {piece: index for index, piece in enumerate(pieces)}
def loaded(**model):
    return Tokenizer.from_str(json.dumps({"version": "1.0", "model": model}))
def bpe(**options):
    return loaded(type="BPE", vocab=vocab, merges=["l o", "lo w", "e r"], unk_token="<unk>", **options)
tokenizer = bpe()
wordpiece = loaded(type="WordPiece", vocab=vocab, unk_token="<unk>", continuing_subword_prefix="##", max_input_chars_per_word=9)
unigram = loaded(type="Unigram", unk_id=0, vocab=[[piece, -1.0 - len(piece) / 3] for piece in pieces])
"""

CALLS = """
encode          [$model.encode(word).ids for word in ("lower", "lowerer", "low!! wore", "")]
bpe_option      [bpe($option=True).encode(word).ids for word in ("lower", "low!?? wore")]
add_tokens      count = tokenizer.add_tokens([$token]); count, tokenizer.encode("lower new low").ids
special_tokens  tokenizer.add_special_tokens(["<s>"]); ids = tokenizer.encode("<s> low<s>er").ids; ids, tokenizer.decode(ids)
prefix_space    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(); tokenizer.add_tokens(["<s>"]); tokenizer.encode("low<s>er low").tokens
normalize       normalizers.$normalizer().normalize_str(text)
pre_tokenize    pre_tokenizers.$splitter().pre_tokenize_str(text)
decode          decoders.$decoder().decode(["\\u2581low", "##er", "\\u0120it", "'s", ".", "\\u00c3"])
truncate        tokenizer.enable_truncation(3, stride=1); first = tokenizer.encode("low wore", "erer"); first.ids, [rest.ids for rest in first.overflowing]
pad             tokenizer.enable_padding(pad_to_multiple_of=4); [each.attention_mask for each in tokenizer.encode_batch(["low", "wore lo"])]
template        tokenizer.post_processor = processors.BertProcessing(("w", 3), ("e", 4)); pair = tokenizer.encode("low", "er"); pair.ids, pair.type_ids, pair.offsets
"""


def probes(target: Target) -> Iterator[Probe]:
    return table(
        "tokenizers",
        CALLS,
        model=each("tokenizer wordpiece unigram"),
        option=each("fuse_unk byte_fallback ignore_merges"),
        token={"new": '"new"', "known": '"o"', "stripping": 'AddedToken("new", lstrip=True, single_word=True)'},
        normalizer=each("BertNormalizer NFKC Lowercase Nmt"),
        splitter=each("BertPreTokenizer ByteLevel Metaspace Whitespace Punctuation Digits"),
        decoder=each("WordPiece ByteLevel Metaspace"),
    )
