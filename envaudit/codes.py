"""What each code of a finding means, and what to do about it. The text is in codes.md."""

from pathlib import Path

CODES = {}
for _section in Path(__file__).with_name("codes.md").read_text(encoding="utf-8").split("## ")[1:]:
    _code, _, _text = _section.partition("\n")
    CODES[_code] = _text.strip()
