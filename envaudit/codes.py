"""What each code of a finding means, and what to do about it. The text is in codes.md."""

from pathlib import Path

_SECTIONS = Path(__file__).with_name("codes.md").read_text(encoding="utf-8").split("## ")[1:]
CODES = {code: text.strip() for code, _, text in (section.partition("\n") for section in _SECTIONS)}
