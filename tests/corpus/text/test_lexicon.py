"""Splitting and looking up words, as Python does."""

import sys
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from gensim_torchwild.corpus.text.lexicon import Lexicon, WordCounter, split_joined
from gensim_torchwild.corpus.text.tokens import split_lines

# Words that differ in one place only, on either side of what a slot holds and of the longest length it records.
near_twins = st.builds(
    lambda length, letter, place: ("x" * place + letter).ljust(length, "x")[:length],
    st.sampled_from([0, 1, 7, 8, 9, 10, 11, 12, 13, 19, 20, 254, 255, 256, 263, 600]),
    st.sampled_from("x\0 y"),
    st.sampled_from([0, 7, 8, 10, 11, 12, 18, 19, 254, 255, 599]),
)


@given(st.lists(near_twins, max_size=30, unique=True), st.lists(near_twins, max_size=80))
def test_the_lexicon_answers_as_a_dictionary_does(known, asked):
    def split(words):
        return split_joined("".join(word + "\n" for word in words).encode())

    rows, asked = {word: row for row, word in enumerate(known)}, known + asked
    lexicon = Lexicon.of_vocabulary(rows)
    assert lexicon.encode(split(asked)).tolist() == [rows.get(word, -1) for word in asked]
    counter = WordCounter()
    for part in (known, asked):
        counter.add(split(part))
    spellings, counts = counter.spellings(), counter.counts
    assert list(zip(spellings.decode().split("\n")[:-1], counts, strict=True)) == list(Counter(known + asked).items())


def test_long_words_that_share_a_slot_are_told_apart():
    """These all have the same first bytes and recorded length, and a table for one word has only four slots."""
    words = ["x" * length + end for length in (255, 256, 263, 264, 600) for end in ("", "a", "b", "\0")]
    asked = split_joined("".join(word + "\n" for word in words).encode())
    for known in words:
        assert Lexicon.of_vocabulary({known: 0}).encode(asked).tolist() == [0 if w == known else -1 for w in words]


def test_every_whitespace_character_splits_as_in_python():
    text = "x".join(chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000)
    words, _ = split_lines(text.encode())
    assert [words.data[a:b].tobytes().decode() for a, b in words.edges.reshape(-1, 2)] == text.split()
