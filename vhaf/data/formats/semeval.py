"""The XML of SemEval's ABSA tasks: `Opinion` (2015, 2016) or `aspectCategory` (2014) in each `sentence`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import defusedxml.ElementTree

from vhaf.data.columns import Role
from vhaf.data.formats.table import Rows, Table
from vhaf.data.limits import MAX_NESTING
from vhaf.data.options import ReadOptions
from vhaf.errors import InputError


def open_semeval(path: Path, options: ReadOptions, roles: Sequence[Role]) -> Table:
    def rows(positions: Sequence[int]) -> Rows:
        number = 0
        for number, sentence in enumerate(_sentences(path, options), 1):
            text = sentence.find("text")
            labels = [
                f"{category}#{polarity}" if (polarity := element.get("polarity")) else category
                for element in sentence.iter()
                if (category := element.get("category"))
            ]
            cells = (None if text is None else "".join(text.itertext()), labels)
            yield number, [cells[at] for at in positions]
        if not number:
            raise InputError(f"{path}: found no <sentence> element; XML must be in SemEval's ABSA format")

    return Table(path, ["text", "labels"], rows, unit="sentence")


def _sentences(path: Path, options: ReadOptions) -> Iterator[ElementTree.Element]:
    stated = None if options.encoding == "utf-8" else options.encoding  # else the file's declaration holds
    try:
        with path.open("r" if stated else "rb", encoding=stated) as file:
            # Entities are declared before the first element. From there on, the faster parser is safe.
            guard = defusedxml.ElementTree.XMLParser(target=ElementTree.TreeBuilder())
            next(ElementTree.iterparse(file, ["start"], guard))
            file.seek(0)
            depth = 0
            for event, element in ElementTree.iterparse(file, ["start", "end"]):
                if event == "start":
                    depth += 1
                    if depth > MAX_NESTING:
                        raise ValueError(f"nested deeper than the limit of {MAX_NESTING} levels")
                    continue
                depth -= 1
                if element.tag == "sentence":
                    yield element
                if element.tag == "sentence" or depth == 1:
                    element.clear()
    except defusedxml.DefusedXmlException:
        raise InputError(f"{path}: XML that declares entities is not read; remove its <!DOCTYPE>") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{path}: not readable XML ({error}); correct it there, or state the file's --encoding"
        ) from None
