"""A labelled workbook is the old one, with new cells that sort together with their rows."""

import random
import re
import shutil
import subprocess
import zipfile
from xml.etree import ElementTree

import openpyxl
import pyarrow as pa
import pytest
from openpyxl.chart import BarChart
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from vhaf.data.inputs import Input
from vhaf.data.options import DEFAULTS
from vhaf.data.writers import write_table
from vhaf.data.writers.output import OutputTable
from vhaf.errors import InputError

ROWS = [["id", "text", "stars"], [3, "so pricey", 2], [1, "so big", 5], [2, "so <late> & wet", 1]]
SHEET, TYPES, LINKS = "xl/worksheets/sheet1.xml", "[Content_Types].xml", "xl/_rels/workbook.xml.rels"
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def labelled(source, added=("labels", "score"), target=None, options=DEFAULTS):
    """Each row's label is its text after an equals sign, and its score the text's length."""
    given, target = Input.open(source, options), target or source.with_name("out.xlsx")

    def rows():
        for number, cells in given.table.whole_rows():
            text = cells[given.text_position] or ""
            yield number, [*cells, [f"={text}"] * bool(text), *[len(text) / 2] * (len(added) - 1)]

    columns = dict.fromkeys(added, pa.string())
    write_table(target, OutputTable(given.table, columns, rows(), given.text_position), force=True)
    return target


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, changes):
    """`changes` has a new part's text, or a function of an old one's."""
    old = parts(path)
    new = {name: each(old[name].decode()) if callable(each) else each for name, each in changes.items()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (old | new).items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def saved(tmp_path):
    def save(rows=ROWS, *, cells=None, sorts=None, table=None, merged=(), prepare=None, name="in.xlsx"):
        book = openpyxl.Workbook()
        sheet = book.active
        sheet.title, sheet.auto_filter.ref = "Ann's & Bo's", sorts
        for row in rows:
            sheet.append(row)
        for place, value in (cells or {}).items():
            sheet[place] = value
        for number, area in enumerate(table.split() if table else ()):
            sheet.add_table(Table(displayName=f"Table{number}", ref=area))
        for area in merged:
            sheet.merge_cells(area)
        if prepare:
            prepare(sheet)
        book.save(tmp_path / name)
        return tmp_path / name

    return save


def sheet_of(path):
    return openpyxl.load_workbook(path).worksheets[0]


def assert_labelled(path, column="D", text="B", header=1):
    sheet = sheet_of(path)
    assert sheet[f"{column}{header}"].value == "labels"
    for row in range(header + 1, header + len(ROWS)):
        label = sheet[f"{column}{row}"]
        assert (label.value, label.data_type) == (f"={sheet[f'{text}{row}'].value}", "s")
    return sheet


def old_cells(path):
    return re.findall(rb"<c [^>]*[^/]><.*?</c>", parts(path)[SHEET])


@pytest.mark.filterwarnings("ignore:Unknown extension")  # of the library that checks the result
def test_what_no_library_knows_stays_byte_for_byte(saved):
    odd = '<c r="C2" cm="1" t="inlineStr"><is><r><t>a</t></r><r><t xml:space="preserve"> </t></r></is></c>'
    tail = "<extLst><ext uri='{1}' xmlns:x14=\"urn:x\"><!-- a > b --><x14:row  a = '>'/></ext></extLst>"
    source = rewritten(
        saved(),
        {
            SHEET: lambda old: re.sub('<c r="C2".*?</c>', odd, old).replace(
                "</worksheet>", f"{tail}</worksheet>"
            ),
            "customXml/item1.xml": "<query>é</query>".encode("utf-16"),
            "xl/media/image1.png": random.Random(0).randbytes(999),
        },
    )
    before, after = parts(source), parts(out := labelled(source))
    assert list(after) == list(before)
    assert [name for name in before if before[name] != after[name]] == [SHEET]
    assert odd.encode() in old_cells(source) and set(old_cells(source)) < set(old_cells(out))
    assert after[SHEET].partition(b"</sheetData>")[2] == before[SHEET].partition(b"</sheetData>")[2]
    assert assert_labelled(out)["E2"].value == 4.5


def prefixed(markup):
    return re.sub(r"<(/?)(?=\w+[ />])", r"<\1x:", markup).replace("xmlns=", "xmlns:x=")


@pytest.mark.parametrize(
    "dialect",
    [
        prefixed,
        lambda markup: re.sub(r' r="\w+"', "", markup),
        lambda markup: re.sub(r"(<(row|c|/row)\b)", r"\n  \1", markup).replace('"', "'"),
        lambda markup: re.sub("<dimension.*?>", "", markup).replace("<sheetData>", "<cols/><sheetData>"),
        lambda markup: markup.replace("</row>", '<c s="0"/><c s="0"></c><c s="0"/></row>'),
        lambda markup: '\ufeff<?xml version="1.0"?>\r\n' + markup.replace("<row ", '<row spans="1:3" '),
    ],
    ids=["prefixes", "no positions", "indented", "no dimension", "styled blanks", "mark and spans"],
)
def test_every_way_to_spell_a_sheet_gives_the_same_cells(saved, dialect):
    expected = list(sheet_of(labelled(saved(sorts="A1:C4"))).values)
    sheet = assert_labelled(labelled(rewritten(saved(sorts="A1:C4"), {SHEET: dialect})))
    assert ([row[:5] for row in sheet.values], sheet.auto_filter.ref) == (expected, "A1:E4")


def test_a_wide_title_and_a_footnote_do_not_push_the_labels_out_of_the_filter(saved):
    source = saved([["May"], *ROWS], cells={"A8": "Source: us"}, sorts="A2:C5", merged=["A1:H1", "A8:H8"])
    out = labelled(source)
    assert assert_labelled(out, header=2).auto_filter.ref == "A2:E5"
    assert b"'!$A$2:$E$5</definedName>" in parts(out)["xl/workbook.xml"]


@pytest.mark.parametrize(("added", "reach"), [(1, "A1:D4"), (2, "A1:E4"), (3, "A1:G4")])
def test_a_side_note_stays_where_it_is(saved, added, reach):
    source = saved(cells={"F3": "ask Bo"}, sorts="A1:C4")
    sheet = assert_labelled(labelled(source, ["labels", "a", "b"][:added]))
    assert (sheet.auto_filter.ref, sheet["F3"].value, sheet["F1"].value) == (reach, "ask Bo", None)


def test_without_a_filter_no_empty_column_parts_the_labels_from_the_data(saved):
    assert assert_labelled(labelled(saved(cells={"D9": "checked"})), "E")["D1"].value == "Column D"


def test_a_table_takes_the_labels_and_names_each_column_that_it_gains(saved):
    def with_totals(sheet):
        sheet.tables["Table0"].totalsRowCount = 1

    notes = {"B5": "Total", "E3": "ask Bo", "F1": " Seen\nby "}
    sheet = assert_labelled(labelled(saved(cells=notes, table="A1:C5", prepare=with_totals)))
    table = sheet.tables["Table0"]
    assert (table.ref, table.autoFilter.ref, sheet["D5"].value) == ("A1:G5", "A1:G5", None)
    assert [cell.value for cell in sheet[1][3:]] == ["labels", "Column E", " Seen\nby ", "score"]
    assert table.column_names[3:] == ["labels", "Column E", " Seen\nby ", "score"]
    assert len({each.id for each in table.tableColumns}) == 7


def test_of_two_tables_that_of_the_text_takes_them(saved):
    rows = [[None, "code" if at == 0 else at, None, *row] for at, row in enumerate(ROWS)]
    sheet = assert_labelled(labelled(saved(rows, table="B1:B4 D1:F4")), "G", "E")
    assert dict(sheet.tables.items()) == {"Table0": "B1:B4", "Table1": "D1:H4"}


def test_a_querys_table_marks_the_labels_as_none_of_the_querys(saved):
    fields = "".join(f'<queryTableField id="{at}" tableColumnId="{at}"/>' for at in (1, 2, 3))
    query = {
        "xl/tables/_rels/table1.xml.rels": f'<Relationships><Relationship Id="a" Type="{OFFICE}/queryTable" '
        'Target="../queryTables/q.xml"/></Relationships>',
        "xl/queryTables/q.xml": '<queryTable><queryTableRefresh nextId="7"><queryTableFields count="3">'
        f"{fields}</queryTableFields></queryTableRefresh></queryTable>",
    }
    out = labelled(rewritten(saved(table="A1:C4"), query), ["labels"])
    (refresh,) = ElementTree.fromstring(parts(out)["xl/queryTables/q.xml"])
    assert (refresh.attrib, refresh[0].get("count")) == ({"nextId": "8", "unboundColumnsRight": "1"}, "4")
    assert refresh[0][-1].attrib == {"id": "7", "dataBound": "0", "tableColumnId": "4"}
    assert sheet_of(out).tables["Table0"].tableColumns[-1].queryTableFieldId == 7


@pytest.mark.parametrize(
    ("layout", "obstacle"),
    [
        ({"cells": {"E2": "=SUM(C2:C4)"}, "sorts": "A1:C4"}, "the formula in E2"),
        ({"cells": {"E2": "ask Bo"}, "merged": ["E2:F3"], "sorts": "A1:C4"}, "the merged cell E2:F3"),
        ({"cells": {"E1": "code", "E2": 1}, "table": "A1:C4 E1:E2"}, "the table E1:E2"),
        ({"cells": {"E1": 2026}, "table": "A1:C4"}, "the cell E1"),
    ],
)
def test_what_sorting_would_ruin_is_never_taken_into_the_filter(saved, layout, obstacle):
    source = saved(**layout)
    with pytest.raises(InputError, match=f"{obstacle} is in the way"):
        labelled(source)
    assert not source.with_name("out.xlsx").exists()
    assert_labelled(labelled(source, ["labels"]))


def test_the_labels_are_visible_and_hidden_data_stays_hidden(saved):
    def hide(sheet):
        sheet.column_dimensions.group("C", "XFD", hidden=True)
        sheet["B1"].font = Font(bold=True)

    sheet = assert_labelled(labelled(saved(prepare=hide)))
    runs = [(each.min, each.max, each.hidden) for each in sheet.column_dimensions.values()]
    assert runs == [(3, 3, True), (4, 4, False), (5, 5, False), (6, 16_384, True)]
    assert sheet["D1"].font.bold and not sheet["D2"].font.bold


def test_a_styled_cell_in_the_last_corner_is_no_data(saved):
    def style(sheet):
        sheet["XFD1048576"].font = Font(bold=True)

    out = labelled(saved(prepare=style))
    assert [cells[3] for _, cells in Input.open(out).table.whole_rows()] == [f"={row[1]}" for row in ROWS[1:]]
    assert b'<c r="XFD1048576"' in parts(out)[SHEET]


def test_a_sheet_that_is_a_chart_is_passed_over_in_silence(saved, capfd):
    source = saved(prepare=lambda sheet: sheet.parent.create_chartsheet("Chart").add_chart(BarChart()))
    assert_labelled(labelled(source))
    assert capfd.readouterr().err == ""


def test_macros_stay_in_an_xlsm_file_and_leave_no_trace_in_an_xlsx_file(saved, tmp_path):
    plain = "openxmlformats-officedocument.spreadsheetml.sheet.main"
    kind = '<Default Extension="bin" ContentType="application/vnd.ms-office.vbaProject"/>'
    link = '<Relationship Id="m" Type="http://schemas.microsoft.com/vbaProject" Target="vbaProject.bin"/>'
    macros = {
        TYPES: lambda old: old.replace(plain, "ms-excel.sheet.macroEnabled.main").replace(
            "</T", f"{kind}</T"
        ),
        LINKS: lambda old: old.replace("</R", f"{link}</R"),
        "xl/vbaProject.bin": "code",
    }
    source = rewritten(saved(name="in.xlsm"), macros)
    kept = parts(labelled(source, target=tmp_path / "out.xlsm"))
    assert all(kept[name] == parts(source)[name] for name in macros)
    without, never = parts(labelled(source)), parts(labelled(saved()))
    assert (list(without), without[LINKS], without[SHEET]) == (list(never), never[LINKS], never[SHEET])
    assert plain.encode() in without[TYPES] and b"vba" not in without[TYPES]
    with pytest.raises(InputError, match=r"end it in \.xlsx"):
        labelled(saved(), target=tmp_path / "other.xlsm")


def test_a_damaged_part_is_named_without_a_traceback(saved):
    source = rewritten(saved(table="A1:C4"), {"xl/tables/table1.xml": lambda old: old[:99]})
    with pytest.raises(InputError, match="cannot be copied"):
        labelled(source)


@pytest.mark.parametrize("seed", range(12))
def test_in_any_layout_old_cells_stay_and_each_text_has_its_label_in_the_filter(saved, seed):
    chance = random.Random(seed)
    above, before = chance.randrange(3), chance.randrange(3)
    body = [ROWS[0], *chance.sample([*ROWS[1:], [], [9]], 5)]
    notes = {f"{chance.choice('GHIJK')}{chance.randrange(above + 2, 12)}": 7 for _ in range(3)}
    area = f"{'ABC'[before]}{above + 1}:{'CDE'[before]}{above + 6}"
    rows = [*[[]] * above, *([None] * before + row for row in body)]
    source = saved(rows, cells=notes, **{chance.choice(["sorts", "table"]): area})
    added = ["labels", *"abcdef"[: chance.randrange(7)]]
    sheet = sheet_of(out := labelled(source, added))
    assert set(old_cells(source)) < set(old_cells(out))
    header, *inside = (
        [cell.value for cell in row] for row in sheet[sheet.auto_filter.ref or sheet.tables["Table0"].ref]
    )
    records = [dict(zip(header, row, strict=True)) for row in inside]
    assert set(added) < set(header)
    assert {each["text"]: each["labels"] for each in records} == {None: None} | {
        row[1]: f"={row[1]}" for row in ROWS[1:]
    }


@pytest.mark.parametrize("name", ["wide-title", "side-note", "rich-workbook", "far-styled-cell"])
def test_everyday_workbooks_keep_all_that_they_held(shared, tmp_path, name):
    source = shared / "data" / "everyday" / f"{name}.xlsx"
    out = labelled(source, target=tmp_path / "out.xlsx")
    before, after = parts(source), parts(out)
    assert {each for each in before if before[each] != after[each]} <= {SHEET, "xl/workbook.xml"}
    assert set(old_cells(source)) < set(old_cells(out))
    assert bool(re.search(rb'autoFilter ref="A\d:F\d"', after[SHEET])) == (b"autoFilter" in before[SHEET])


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_reads_the_labels_as_text_inside_its_filter(saved, tmp_path):
    out, profile = labelled(saved(sorts="A1:C4")), f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "again", out]
    subprocess.run(command, check=True, capture_output=True)
    assert assert_labelled(tmp_path / "again" / out.name).auto_filter.ref == "A1:E4"
