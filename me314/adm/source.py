"""The text of a file, however it was saved, and the faults that are found in it."""

from __future__ import annotations

import codecs
import difflib
import re
import unicodedata
import warnings
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

from me314.errors import Error, ModelError

MOST_BYTES = 5_000_000
#: Past this many faults the text is hardly a model, and reading stops.
MOST_FAULTS = 500
MOST_WARNINGS = 20
#: A message quotes at most this many characters of a line.
EXCERPT = 100

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
#: Bytes that are not UTF-8, as Python escapes them, and what they mean in Windows-1252.
_WINDOWS = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}
_INVISIBLE = re.compile(
    r"ï»¿|[\ufeff\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\xad\x1a]|\x1b\[[0-9;]{0,20}m"
)
_LINE_END = re.compile("\r{1,2}\n|[\r\x85\u2028\u2029]")
_SPACE = re.compile(r"[^\S\n ]|\0")
#: How rich text, Word's zip archives, PDF and MATLAB's data files begin.
_DOCUMENTS = ("{\\rtf", "PK\x03\x04", "%PDF-", "MATLAB 5.0 MAT-file")


@dataclass(frozen=True, slots=True)
class Node:
    """Some text, a list of nodes or a :class:`Table`, and the offset at which it starts."""

    value: Any
    at: int
    quoted: bool = False


class Table(list[tuple[Node, Node]]):
    """Keys and their values, in the file's order and with any duplicates."""


class Source:
    """A file's text with plain spaces and line ends. It gathers faults, to raise them together."""

    def __init__(self, content: str | bytes, name: str) -> None:
        if not isinstance(content, str | bytes):
            raise ModelError(f"expected a file's text, not a {type(content).__name__}")
        if len(content) > MOST_BYTES:
            raise ModelError(f"{name} is too large: the limit is {MOST_BYTES // 10**6} MB")
        text = content if isinstance(content, str) else _decode(content)
        text = _INVISIBLE.sub("", text).rstrip("\0")
        if text.count("\0") > len(text) / 10 or text.startswith(_DOCUMENTS):
            raise ModelError(f"{name} is not plain text; save it as text, in UTF-8")
        self.name, self.text = name, _SPACE.sub(" ", _LINE_END.sub("\n", text))
        self._starts = [0, *(end.end() for end in re.finditer("\n", self.text))]
        self._faults: list[tuple[int, str]] = []
        self._doubts: list[tuple[int, str]] = []

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Source:
        """Read a file, but no more of it than the limit."""
        try:
            with Path(path).expanduser().open("rb") as file:
                content = file.read(MOST_BYTES + 1)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            hint = "; for a model's text, use parse_adm" if "\n" in str(path) else ""
            reason = getattr(error, "strerror", None) or error
            raise Error(f"cannot read {printable(str(path))[-200:]}: {reason}{hint}") from None
        return cls(content, str(path))

    def line(self, at: int) -> int:
        """Return the number of the line that holds an offset."""
        return bisect_right(self._starts, at)

    def fault(self, at: int, message: str) -> None:
        """Note something that stops the file from being used."""
        self._faults.append((at, message))
        if len(self._faults) >= MOST_FAULTS:
            self._faults.append((at, f"reading stops here, after {MOST_FAULTS} faults"))
            self._raise()

    def stop(self, at: int, message: str) -> NoReturn:
        """Note a fault that nothing can be read past, and raise."""
        self._faults.append((at, message))
        self._raise()

    def doubt(self, at: int, message: str) -> None:
        """Note something that the user should know, but that does not stop the file."""
        self._doubts.append((at, message))

    def finish(self) -> tuple[str, ...]:
        """Raise the faults, if there are any. Otherwise issue the warnings, and return them."""
        if self._faults:
            self._raise()
        notes = [f"{self.name}, line {self.line(at)}: {text}" for at, text in sorted(self._doubts)]
        if len(notes) > MOST_WARNINGS:
            notes[MOST_WARNINGS:] = [f"{self.name}: and {len(notes) - MOST_WARNINGS} more warnings"]
        for note in notes:
            warnings.warn(note, stacklevel=4)
        return tuple(notes)

    def _raise(self) -> NoReturn:
        doubts = [(at, f"warning: {text}") for at, text in self._doubts[:MOST_WARNINGS]]
        lines = [f"{self.name} cannot be read:"]
        for at, message in sorted(dict.fromkeys(self._faults + doubts), key=lambda pair: pair[0]):
            line = self.line(at)
            start = self._starts[line - 1]
            lines.append(f"  - {self.name}, line {line}, column {at - start + 1}: {message}")
            first = max(start, at - EXCERPT // 2)
            if excerpt := printable(self.text[first : first + EXCERPT].partition("\n")[0]):
                lines.append(f"        {excerpt}")
        raise ModelError("\n".join(lines))


def _decode(content: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return content.decode(encoding, "replace")
    head = content[:400].rstrip(b"\0")
    for encoding, high_bytes in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
        if high_bytes.count(0) > len(high_bytes) / 2:
            return content.decode(encoding, "replace")
    return content.decode("utf-8", "surrogateescape").translate(_WINDOWS)


def printable(text: str) -> str:
    """Return text that is safe on one line of a terminal, with single spaces."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in _INVISIBLE.sub("", text))
    return unicodedata.normalize("NFC", " ".join(text.split()))


def brief(node: Node) -> str:
    """Quote a value in a message."""
    if isinstance(node.value, str):
        return f'"{printable(node.value[:40])}{"..." * (len(node.value) > 40)}"'
    return "an object" if isinstance(node.value, Table) else "a list"


def folded(key: str) -> str:
    """Return a key without its letter case and separators.

    >>> folded("Is_In Global")
    'isinglobal'
    """
    plain = unicodedata.normalize("NFKC", key).lower().rstrip(".")
    return plain.replace("_", "").replace(" ", "").replace("-", "")


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the known name that is most like a mistyped one, in any letter case."""
    names = {folded(option): option for option in known}
    matches = difflib.get_close_matches(folded(name[:40]), names, n=1, cutoff=cutoff)
    return names[matches[0]] if matches else None
