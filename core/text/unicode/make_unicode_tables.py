"""Writes unicode_tables.h by asking the `tokenizers` package about every code point.

That package takes its character classes from several libraries, each at a Unicode version of its
own, and a model knows only the ids that they gave. No system library agrees with them all.
Run this again when the sweep in tests/core/text/tokenizer fails against a new release.
"""

import struct
import sys
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path

import tokenizers
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers

CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code <= 0xDFFF]
NFD = normalizers.NFD().normalize_str
NFKD = normalizers.NFKD().normalize_str
STRIP_MARKS = normalizers.StripAccents().normalize_str
BERT_SPLIT = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
BYTE_LEVEL_SPLIT = pre_tokenizers.ByteLevel(add_prefix_space=False).pre_tokenize_str
DIGITS_SPLIT = pre_tokenizers.Digits().pre_tokenize_str


def bert_step(name: str) -> Callable[[str], str]:
    steps = ["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"]
    normalizer = normalizers.BertNormalizer(**{step: step == name for step in steps})
    normalize: Callable[[str], str] = normalizer.normalize_str
    return normalize


def matters_to_nfd(character: str) -> bool:
    # U+0345 has the highest combining class and U+0334 the lowest, so every mark passes one.
    return any(NFD(text) != text for text in ["\u0345" + character, character + "\u0334"])


def word_characters() -> set[str]:
    tokenizer = Tokenizer(models.WordLevel({"other": 0}, unk_token="other"))
    tokenizer.add_tokens([AddedToken("probe", single_word=True)])
    return {c for c in CHARACTERS if 1 not in tokenizer.encode("probe" + c).ids}


def cluster_marker() -> Callable[[str], str]:
    """Writes one "x" for a grapheme cluster of up to five bytes: a map with every byte as a key."""
    units = [256 << 10, 1 << 31, *[0] * 255]
    units += [byte | 1 << 8 | (256 ^ byte ^ 1) << 10 for byte in range(1, 256)]
    character_map = struct.pack("<513I", 4 * len(units), *units) + b"x\0"
    normalize: Callable[[str], str] = normalizers.Precompiled(character_map).normalize_str
    return normalize


def character_sets() -> dict[str, set[str]]:
    clean, pad, strip = map(bert_step, ["clean_text", "handle_chinese_chars", "strip_accents"])

    def where(test: Callable[[str], bool]) -> set[str]:
        return set(filter(test, CHARACTERS))

    clusters = cluster_marker()
    extenders = where(lambda c: clusters("a" + c) == "x")
    letters = where(lambda c: len(BYTE_LEVEL_SPLIT("a" + c)) == 1)
    numbers = where(lambda c: len(BYTE_LEVEL_SPLIT("1" + c)) == 1)
    return {
        "kWhiteSpace": where(lambda c: not BERT_SPLIT(c)),
        "kControls": where(lambda c: not clean(c)),
        "kIdeographs": where(lambda c: pad(c) != c),
        "kPunctuation": where(lambda c: len(BERT_SPLIT(f"a{c}a")) == 3),
        "kNonspacingMarks": where(lambda c: NFD(c) == c and not strip(c)),
        "kDecomposedOrReordered": where(matters_to_nfd),
        "kCompatibilityDecomposed": where(lambda c: NFKD(c) != NFD(c)),
        "kMarks": where(lambda c: not STRIP_MARKS(c)),
        "kClusterExtenders": extenders,
        "kClusterPrefixes": where(lambda c: clusters(c + "a") == "x"),
        # A cluster too long to be one "x" has one for each character.
        "kConjunctConsonants": {
            c
            for c in letters - extenders
            if ord(c) <= 0xFFFF and clusters(f"\u0915\u094d{c}\u0301") == "xxxx"
        },
        "kConjunctLinkers": {c for c in extenders if clusters(f"\u0915{c}\u0915\u0301") == "xxxx"},
        "kConjunctBreakers": {
            c for c in extenders if clusters(f"\u0915\u094d{c}\u0915\u0301") != "xxxxx"
        },
        "kLetters": letters,
        "kNumbers": numbers,
        "kOtherDigits": where(lambda c: len(DIGITS_SPLIT("a" + c)) == 2) - numbers,
        "kOtherWordCharacters": word_characters() - letters,
    }


def edges(characters: set[str]) -> list[int]:
    codes = set(map(ord, characters))
    return sorted(codes ^ {code + 1 for code in codes})


def lower_case_runs() -> list[tuple[int, int, int, int]]:
    lower = bert_step("lowercase")
    runs: list[tuple[int, int, int, int]] = []
    for character in CHARACTERS:
        code, shift = ord(character), ord(lower(character)[0]) - ord(character)
        if shift == 0:
            continue
        if runs:
            first, last, step, last_shift = runs[-1]
            if shift == last_shift and code - last in ([1, 2] if first == last else [step]):
                runs[-1] = (first, code, code - last, shift)
                continue
        runs.append((code, code, 1, shift))
    return runs


def array(declaration: str, items: Iterable[str]) -> str:
    lines = textwrap.wrap(", ".join(items), 98)
    return f"inline constexpr {declaration}[] = {{\n  " + "\n  ".join(lines) + "\n};\n"


def main() -> None:
    sets = [
        array(f"char32_t {name}", (f"0x{edge:X}" for edge in edges(characters)))
        for name, characters in character_sets().items()
    ]
    runs = (f"{{0x{a:X},0x{b:X},{step},{shift}}}" for a, b, step, shift in lower_case_runs())
    parts = [
        f"// Written by make_unicode_tables.py from tokenizers {tokenizers.__version__}. "
        "Do not edit.\n#pragma once\n",
        "namespace pith::text::tables {\n",
        "// Every `step`th code point of [first, last] is lowered by adding `shift`.\n"
        "struct CaseRun {\n  char32_t first;\n  char32_t last;\n  int step;\n  int shift;\n};\n",
        "// clang-format off\n" + array("CaseRun kLowerCase", runs),
        "// Each set lists, in order, the code points at which membership changes.\n",
        *sets,
        "// clang-format on\n",
        "}  // namespace pith::text::tables\n",
    ]
    Path(__file__).with_name("unicode_tables.h").write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
