"""What labelling tools export: who said what of a sentence, and whether it counts."""

from vhaf.data.class_names import with_names
from vhaf.data.formats.table import Table
from vhaf.data.notes import Notes
from vhaf.data.options import ReadOptions
from vhaf.data.sentences import Sentences
from vhaf.data.tools import argilla, label_studio, prodigy
from vhaf.data.tools.votes import tally
from vhaf.errors import InputError

TOOLS = {"Label Studio": label_studio.read, "Argilla": argilla.read, "Prodigy": prodigy.read}


def read_export(table: Table, text: int, options: ReadOptions, notes: Notes) -> Sentences | None:
    """None for a table that is in no tool's nested layout."""
    for tool, read in TOOLS.items():
        try:
            exported = read(table, table.columns[text], options)
        except InputError:
            raise
        except ValueError as error:
            raise table.error(0, error) from None
        if exported:
            questions, tasks = exported
            found = tally(table, tasks, Sentences(table.columns[text], questions, tool), notes)
            return with_names(table, found, options)
    return None
