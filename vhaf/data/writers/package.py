"""A workbook as the zip of XML parts that it is. Every byte that no edit names is copied as it stands.

XML libraries write a document anew, with other prefixes and without the declarations that only attribute
values use, which Excel then calls damaged. So the parser only finds where elements lie.
"""

import posixpath
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

_START_TAG = re.compile(rb"""<(?:[^>"']+|"[^"]*"|'[^']*')*+>""")
_CHUNK_BYTES = 2**16


@dataclass(slots=True)
class Element:
    tag: str  # with its prefix
    attributes: dict[str, str]
    start: int  # the byte at which its start tag begins
    closing: int = 0  # and its end tag
    children: list["Element"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.tag.rpartition(":")[2]

    def find(self, *names: str) -> Iterator["Element"]:
        """At any depth."""
        for child in self.children:
            if child.name in names:
                yield child
            yield from child.find(*names)

    def new(self, name: str, attributes: Mapping[str, object], content: str = "") -> str:
        """The markup of an element in the namespace of this one."""
        tag = self.tag.removesuffix(self.name) + name
        return f"<{tag}{_listed(attributes)}" + (f">{content}</{tag}>" if content else "/>")


def _listed(attributes: Mapping[str, object]) -> str:
    return "".join(f" {key}={quoteattr(str(each))}" for key, each in attributes.items() if each is not None)


class Part:
    """One XML document, and the edits to it."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name, self._content = name, content
        self._edits: dict[tuple[int, int], bytes] = {}
        self._document = Element("", {}, 0)

    @property
    def root(self) -> Element:
        """A sheet's comes without its rows."""
        if not self._document.children:
            for _ in self.rows():
                pass
        return self._document.children[0]

    def rows(self) -> Iterator[Element]:
        """Parses the part, and hands out a sheet's rows one by one, as they would not all fit in memory."""
        parser, path, finished = expat.ParserCreate("utf-8"), [Element("", {}, 0)], list[Element]()

        def start(tag: str, attributes: dict[str, str]) -> None:
            path.append(Element(tag, attributes, parser.CurrentByteIndex))

        def end(tag: str) -> None:
            element = path.pop()
            element.closing = parser.CurrentByteIndex
            is_row = len(path) == 3 and path[2].tag.endswith("sheetData")
            (finished if is_row else path[-1].children).append(element)

        def refuse(*_: object) -> None:
            raise expat.ExpatError(f"{self.name} declares a document type")

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.StartDoctypeDeclHandler = refuse
        for at in range(0, len(self._content), _CHUNK_BYTES):
            parser.Parse(self._content[at : at + _CHUNK_BYTES], at + _CHUNK_BYTES >= len(self._content))
            yield from finished
            finished.clear()
        self._document = path[0]

    def text(self, element: Element) -> str:
        """Of an element that holds nothing else."""
        pieces, parser = list[str](), expat.ParserCreate("utf-8")
        parser.CharacterDataHandler = pieces.append
        parser.Parse(self._content[element.start : self._end(element)], True)
        return "".join(pieces)

    def set(self, element: Element, **attributes: object) -> None:
        """None removes an attribute."""
        merged = element.attributes | attributes
        element.attributes = {key: str(each) for key, each in merged.items() if each is not None}
        end, is_empty = self._start_tag(element)
        self._edit(element.start, end, f"<{element.tag}{_listed(element.attributes)}{'/' * is_empty}>")

    def replace(self, element: Element, markup: str) -> None:
        self._edit(element.start, self._end(element), markup)

    def insert(self, at: int, markup: str) -> None:
        """After whatever was inserted there before."""
        self._edits[at, at] = self._edits.get((at, at), b"") + _encoded(markup)

    def edited(self) -> Iterator[bytes | memoryview]:
        at, content = 0, memoryview(self._content)
        for (start, end), markup in sorted(self._edits.items()):
            yield from (content[at:start], markup)
            at = end
        yield content[at:]

    def _edit(self, start: int, end: int, markup: str) -> None:
        self._edits[start, end] = _encoded(markup)

    def _start_tag(self, element: Element) -> tuple[int, bool]:
        """Where it ends, and whether it is the whole element."""
        found = _START_TAG.match(self._content, element.start)
        assert found
        return found.end(), found[0].endswith(b"/>")

    def _end(self, element: Element) -> int:
        end, is_empty = self._start_tag(element)
        return end if is_empty else self._content.index(b">", element.closing) + 1


def _encoded(markup: str) -> bytes:
    return markup.encode("ascii", "xmlcharrefreplace")


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._parts, self._removed = archive, dict[str, Part](), set[str]()
        self._names = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

    def part(self, name: str) -> Part:
        stored = self._names[name.lower()]
        if stored not in self._parts:
            self._parts[stored] = Part(name, self._archive.read(stored))
        return self._parts[stored]

    def related(self, name: str, kind: str) -> dict[str, str]:
        """By the id of the relationship, the names of the parts of a kind to which a part points."""
        if _relationships(name).lower() not in self._names:
            return {}
        links = (each.attributes for each in self.part(_relationships(name)).root.children)
        folder = posixpath.dirname(f"/{name}")
        return {
            link["Id"]: posixpath.normpath(posixpath.join(folder, unquote(link["Target"]))).lstrip("/")
            for link in links
            if link["Type"].endswith(f"/{kind}")
        }

    def remove_macros(self, workbook: str) -> None:
        """Excel opens no .xlsx file that has any, or says that it may."""
        types = self.part("[Content_Types].xml")
        for each in types.root.children:
            if "vbaProject" in (kind := each.attributes["ContentType"]):
                types.replace(each, "")
            elif kind == "application/vnd.ms-excel.sheet.macroEnabled.main+xml":
                plain = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
                types.set(each, ContentType=plain)
        links, projects = self.part(_relationships(workbook)), self.related(workbook, "vbaProject")
        for each in links.root.children:
            if each.attributes["Id"] in projects:
                links.replace(each, "")
        self._removed = {stored for name, stored in self._names.items() if "/vbaproject" in name}

    def save(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w") as saved:
            for entry in self._archive.infolist():
                if entry.filename in self._removed:
                    continue
                with saved.open(copy(entry), "w") as target, self._archive.open(entry) as source:
                    if part := self._parts.get(entry.filename):
                        target.writelines(part.edited())
                    else:
                        shutil.copyfileobj(source, target)


def _relationships(name: str) -> str:
    folder, file = posixpath.split(name)
    return posixpath.join(folder, "_rels", f"{file}.rels")
