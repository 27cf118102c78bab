"""Writes the seeds of tokenizer_text_fuzzer.cc into the folder that is its argument."""

import sys
from pathlib import Path

TEXTS = [
    "Unputdownable, isn't it? Dr. X paid 3.50.\n\x1e  aa put b ",
    "a </s> <mask> [SEP] ＜s＞ ▁",
    "很好吃。「すし」！\x1eไก่น้ำ",
    "e\u0301\u0316 b\u0301 İ ﬁ ´ ﷺ \u0f73 \u1112\u1161\u11ab 한",
    "👩\u200d👧 👍🏽 🇨🇿🇹 1\ufe0f\u20e3",
    "\x01\ufeff\u200b\u00a0\r\n\u0600 क्षि مَرْ",
    "ab'll 1234.\x1e\u0301 </\x1f<s>a {text}\n{{b}} {text_pair}s>",
    ' a<s>\x1eb \x1f{text_pair}{text} {"a": {}} [SEP]',
]

if __name__ == "__main__":
    for index, text in enumerate(TEXTS):
        Path(sys.argv[1], str(index)).write_bytes(text.encode())
