"""What a word is, in every script.

Python's own `\\w` and `isalpha` leave out combining marks, and so break Hindi or Tamil at each vowel.
"""

import regex

# Scripts that are written without spaces: Chinese, Japanese, and those of South-East Asia, such as Thai.
_UNSPACED = r"[\w&&[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Line_Break=Complex_Context}]--\p{M}]"
_UNSPACED_LETTER = regex.compile(rf"{_UNSPACED}\p{{M}}*", regex.V1)
_RUN = regex.compile(rf"((?:{_UNSPACED}\p{{M}}*)+)|([\p{{L}}\p{{N}}][\w--_--{_UNSPACED}]*)", regex.V1)
_LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}\p{Join_Control}]*")
_MARKS = regex.compile(r"\p{M}+")


def words(text: str) -> list[str]:
    """Runs of letters and digits, with their marks. Without spaces, each two neighbouring letters are one."""
    found = []
    for unspaced, spaced in _RUN.findall(text):
        if spaced:
            found.append(spaced)
        else:
            letters = _UNSPACED_LETTER.findall(unspaced)
            found += ["".join(letters[at : at + 2]) for at in range(max(len(letters) - 1, 1))]
    return found


def is_alphabetic(word: str) -> bool:
    return bool(_LETTERS.fullmatch(word))


def topic_words(text: str) -> set[str]:
    """Those that may say what a text is about: not "of" or "4k", but "电池" and "맛"."""
    return {word for word in words(text) if is_alphabetic(word) and len(word.encode()) >= 3}


def word_span(text: str, token: tuple[int, int], word: tuple[int, int]) -> tuple[int, int]:
    """Where a token's word stands, given what its tokenizer takes for that word.

    Without spaces that may be a whole sentence, so the token stands for itself. And some drop a last mark.
    """
    start, end = token if _UNSPACED_LETTER.search(text, *word) else word
    return start, end + len(marks[0]) if (marks := _MARKS.match(text, end)) else end
