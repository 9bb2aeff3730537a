"""The Coq library: its lemmas by name, and the part of it that one proof needs.

The library is cut at blank lines, so each paragraph of a file must stand alone. A paragraph is needed if a
needed text mentions a name that it defines.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from pacregistry.bounds.registry.premises import coq_library_folder
from pacregistry.validity.coq.syntax import NAME, Lemma, read_lemma

_COMMENT = re.compile(r"\(\*.*?\*\)", re.DOTALL)
_DEFINES = re.compile(
    rf"^(Definition|Fixpoint|Record|Ltac|Lemma|Fact|Theorem) ({NAME.pattern})", re.MULTILINE
)
_OWN_IMPORT = re.compile(r"^From PacBayes Require Import .*\n?", re.MULTILINE)


def names_in(text: str) -> set[str]:
    return set(NAME.findall(_COMMENT.sub("", text)))


@dataclass(frozen=True)
class Paragraph:
    """A definition or a lemma with its comment. Comments and imports that open a file have no name."""

    file: str
    text: str
    keyword: str = ""
    name: str = ""

    @cached_property
    def lemma(self) -> Lemma:
        return read_lemma(_COMMENT.sub("", self.text).strip().removeprefix(self.keyword))


class Library:
    def __init__(self, folder: Path) -> None:
        self.files = re.findall(r"\S+\.v", (folder / "_CoqProject").read_text())
        self.paragraphs = []
        for file in self.files:
            for text in _OWN_IMPORT.sub("", (folder / file).read_text("utf-8")).strip().split("\n\n"):
                defines = _DEFINES.search(_COMMENT.sub("", text))
                self.paragraphs.append(
                    Paragraph(file, text.strip("\n"), *(defines.groups() if defines else ()))
                )
        self.by_name = {paragraph.name: paragraph for paragraph in self.paragraphs if paragraph.name}

    def paragraphs_of(self, file: str) -> list[Paragraph]:
        return [paragraph for paragraph in self.paragraphs if paragraph.file == file]

    def lemma(self, name: str) -> Lemma:
        return self.by_name[name].lemma

    @cached_property
    def estimates(self) -> list[Lemma]:
        """The inequalities that a search may try unasked. The library marks them with the keyword Fact."""
        return [paragraph.lemma for paragraph in self.paragraphs if paragraph.keyword == "Fact"]

    def needed_by(self, text: str) -> list[Paragraph]:
        """The definitions and lemmas that the text rests on, in the library's order."""
        wanted, needed = names_in(text), []
        for paragraph in reversed(self.paragraphs):
            if paragraph.name in wanted:
                needed.append(paragraph)
                wanted |= names_in(paragraph.text)
        return needed[::-1]

    def excerpt(self, chosen: Iterable[Paragraph]) -> str:
        """These paragraphs, each file's under its opening comment and its imports."""
        chosen = set(chosen)
        files = {paragraph.file for paragraph in chosen}
        return "\n\n".join(
            paragraph.text
            for paragraph in self.paragraphs
            if paragraph in chosen or (paragraph.file in files and paragraph.text and not paragraph.name)
        )


@cache
def shipped_library() -> Library:
    return Library(coq_library_folder())
