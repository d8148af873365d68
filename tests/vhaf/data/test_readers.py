import json
import zipfile

import openpyxl
import pytest

from tests.vhaf.data.saved import old_workbook, open_document, parquet, workbook
from vhaf.data.options import ReadOptions
from vhaf.data.readers import Reader, read_labelled
from vhaf.errors import InputError

ROWS = [
    ("Good, hot food", ["food", "price"]),
    ("Café 很慢", ["service"]),
    ("Cheap", ["price"]),
    ("Hello", []),
]
TEXTS, LABELS = map(list, zip(*ROWS, strict=True))
RECORDS = [{"text": text, "labels": labels} for text, labels in ROWS]
CSV = 'text,labels\n"Good, hot food",food;price\nCafé 很慢,service\nCheap,price\nHello,\n'
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)
GRID = [["text", "labels"], *([text, ";".join(labels)] for text, labels in ROWS)]


def xml(label):
    sentences = (
        f"<sentence><text>{text}</text><a>{''.join(map(label.format, names))}</a></sentence>"
        for text, names in ROWS
    )
    return f"<Reviews><Review><sentences>{''.join(sentences)}</sentences></Review></Reviews>"


def with_cells(*cells):
    return "text\tlabels\n" + "".join(f"{text}\t{cell}\n" for text, cell in zip(TEXTS, cells, strict=True))


SAME = {
    "clean.csv": CSV,
    "CAPITALS.CSV": CSV,
    "bom-crlf.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": 'sep=;\nText;Labels\nGood, hot food;"food;price"\n'
    "Café 很慢;service\nCheap;price\nHello\n",
    "title.csv": "Feedback\nComment,exported on Monday\n\n" + CSV,
    "group-row.csv": "Review,,Labels\nid," + CSV.replace("\n", "\n7,").removesuffix("7,"),
    "empty-rows.csv": CSV.replace("\n", "\n\n,,,\n  \n"),
    "spaces.csv": CSV.replace("text,labels", " Review Text , ASPECTS ")
    .replace(";", " ; ")
    .replace(" hot", "\xa0 hot"),
    "padded-quotes.csv": CSV.replace('"Good, hot food",food;price', ' "Good, hot food" , "food;price" '),
    "line-break.csv": CSV.replace(", hot", ",\r\nhot"),
    "decomposed.csv": CSV.replace("é", "e\u0301"),
    "trailing-delimiter.csv": "text,labels\n" + CSV.partition("\n")[2].replace("\n", ",\n"),
    "joined.csv": CSV + "\ufeff" + CSV,
    "extra-columns.csv": "id,category," + CSV.replace("\n", "\n7,toys,").removesuffix("7,toys,"),
    "row-per-label.csv": CSV.replace("food;price", "food") + '"Good, hot food",price\n',
    "numbered.csv": CSV.replace("labels", "Label 1,Label 2").replace(";", ","),
    "marks.csv": ',text,stars,food,price,service\n0,"Good, hot food",5,1,1.0,0\n1,Café 很慢,2,,no,x\n'
    "2,Cheap,4,0,TRUE,0\n3,Hello,1,0,0,0\n,,,1,2,1\n",
    "commas.tsv": with_cells("food, price", "service", "price", ""),
    "bars.txt": with_cells("food|price|", "service", "price", ""),
    "python.tsv": with_cells("['food', 'price']", "('service',)", "{'price'}", "set()"),
    "numpy.tsv": with_cells("['food' 'price']", "[np.str_('service')]", "['price']", "[]"),
    "other-lists.tsv": with_cells("[food, price]", 'c("service")', '{"price",price}', "{}"),
    "label-studio.tsv": with_cells('{"choices": ["food", "price"]}', "service", "price", ""),
    "lines.jsonl": JSONL,
    "lines.json": JSONL,
    "array.jsonl": json.dumps(RECORDS, indent=1),
    "late-key.jsonl": '{"text": ""}\n' * 2000 + JSONL,
    "wrapped.json": json.dumps({"version": 1, "sentences": RECORDS}),
    "columns.json": json.dumps({"text": TEXTS, "labels": LABELS}),
    "pandas.json": json.dumps({"text": dict(enumerate(TEXTS)), "labels": dict(enumerate(LABELS))}),
    "pandas-index.json": json.dumps(dict(enumerate(RECORDS))),
    "pandas-split.json": json.dumps({"columns": ["text", "labels"], "index": [0, 1, 2, 3], "data": ROWS}),
    "objects.json": json.dumps(
        [
            {"text": text, "aspects": [{"category": name, "polarity": "pos"} for name in names]}
            for text, names in ROWS
        ]
    ),
    "spacy.json": json.dumps(
        [{"text": text, "cats": {"wifi": 0} | dict.fromkeys(names, 1.0)} for text, names in ROWS]
    ),
    "2016.xml": xml('<Opinion category="{}"/>'),
    "2014.xml": xml('<aspectTerm term="x"/><aspectCategory category="{}"/>'),
    "lists.parquet": parquet(id=[1, 2, 3, 4], labels=LABELS, sentence=TEXTS),
    "marks.parquet": parquet(
        text=TEXTS, food=[True, False, None, False], price=[1, 0, 1, 0], service=[0, 1.0, 0, 0]
    ),
    "book.xlsx": workbook(about=[["Read me"]], data=[[], [None, "Title"], *([None, *row] for row in GRID)]),
    "book.xls": old_workbook(GRID),
    "book.ods": open_document(GRID),
}


@pytest.mark.parametrize("name", SAME)
def test_every_way_of_saving_gives_the_same_rows(save, name):
    assert read_labelled(save(name, SAME[name])) == ROWS


SETTLED = {
    "utf16.csv": (CSV.encode("utf-16"), "line 1: not UTF-8.*--encoding", {"encoding": "utf-16"}),
    "gbk.csv": (CSV.encode("gbk"), "line 3: not UTF-8.*--encoding", {"encoding": "gbk"}),
    "gbk.xml": (SAME["2016.xml"].encode("gbk"), "line 1.*--encoding", {"encoding": "gbk"}),
    "german.csv": (CSV.replace("text,", "Satz,"), "row 1: .*'Satz'.*--text-column", {"text_column": "satz"}),
    "thema.csv": (
        CSV.replace("labels", "Thema"),
        "row 1: .*'Thema'.*--labels-column",
        {"labels_column": "Thema"},
    ),
    "two.csv": (
        CSV.replace("labels", "aspect,label"),
        "'aspect', 'label'.*--labels-column",
        {"labels_column": "aspect"},
    ),
    "sheets.xlsx": (workbook(old=GRID[:2], new=GRID), "'old', 'new'.*--sheet", {"sheet": "new"}),
    "colons.csv": (
        CSV.replace('",', '":')
        .replace("t,l", "t:l")
        .replace("慢,", "慢:")
        .replace("p,", "p:")
        .replace("o,", "o:"),
        "--delimiter ':'",
        {"delimiter": ":"},
    ),
}


@pytest.mark.parametrize("name", SETTLED)
def test_an_option_settles_what_the_message_asks(save, name):
    content, message, options = SETTLED[name]
    path = save(name, content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_labelled(path)
    assert read_labelled(path, ReadOptions(**options)) == ROWS


REFUSED = {
    "comma.csv": (
        "text,labels\nFine,a\nGood, hot,a\n",
        "row 3: 3 cells under a header of 2; put double quotes",
    ),
    "comma-unlabelled.csv": ("text,labels\nFine,a\nGood, hot,\n", "row 3: 3 cells"),
    "quote.csv": ('text,labels\nFine,a\n"Good,a\nBad,b\n', "row 3: a quoted cell.*--literal-quotes"),
    "late-byte.csv": (b"text,labels\n" + b"Fine,a\n" * 5000 + b"Caf\xe9,a\n", "line 5002: not UTF-8"),
    "no-header.csv": ("Good food,food\nCheap,price\n", "row 1: .*--no-header"),
    "twice.csv": ("text,text,labels\na,b,c\n", "--text-column 1 or --text-column 2"),
    "comma-name.csv": ('text,labels\na,wifi\nb,"Terms, fees"\n', "row 3: cannot tell whether ','"),
    "mixed.csv": ('text,labels\na,x;y\nb,"x,z"\n', "row 3: cannot tell whether ','"),
    "spaced.csv": ("text,labels\na,x\nb,y\nc,x y\nd,y x\n", "row 4: cannot tell whether ' '"),
    "cut-list.csv": ("text,labels\na,\"['x', 'y\"\n", "row 2: cannot read"),
    "slip.csv": ("text,a,b\nw,1,0\nx,0,1\ny,maybe,1\n", "row 4: the 0/1 column 'a'"),
    "either.csv": ("text,category,a,b,c\nw,toys,1,0,0\n", "'category' or in the 0/1 columns"),
    "spans.jsonl": ('{"text": "a", "label": [[0, 1]]}\n' * 2, "line 1: cannot read"),
    "broken.jsonl": (JSONL + '{"text": \n', "line 5: not valid JSON"),
    "object.json": ('[{"text": {"en": "a"}, "labels": []}]', "record 1: expected text"),
    "fewasp.json": ('{"a": [[["x"], ["a"]], [["y"]]]}', "FewAsp's layout"),
    "empty.csv": ("", "no rows"),
    "header.csv": ("text,labels\n", "no sentence"),
    "no-text.csv": ("text,a,b\n,1,0\n", "no sentence"),
    "other.xml": ("<a><b/></a>", "no <sentence>"),
    "cut.xml": ("<a>\n<sentence>", "line 2"),
    "entity.xml": ('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "entities"),
    "text.xlsx": (CSV, "not a readable workbook"),
    "text.xls": (CSV, "not a readable workbook"),
    "text.ods": (CSV, "not a readable workbook"),
    "text.parquet": (CSV, "not a readable Parquet file"),
    "notes.docx": (CSV, "cannot read this kind"),
    "long-text.csv": ("text,labels\n" + "a" * 100_001 + ",x\n", "row 2: .*limit of 100,000"),
    "long-label.csv": ("text,labels\na," + "x" * 1001, "row 2: .*limit of 1,000"),
    "long-line.csv": ("a" * 10_000_001, "line 1: .*limit of 10,000,000"),
    "free-text.csv": ("text,labels\n" + "".join(f"a,{n}\n" for n in range(10_001)), "limit of 10,000"),
    "deep.json": ("[" * 100_000, "limit of 200 levels"),
    "deep.xml": ("<a>" * 100_000, "limit of 200 levels"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_gets_one_line_with_place_and_cause(save, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{message}") as caught:
        read_labelled(save(name, content))
    assert str(caught.value).isprintable()


def test_a_huge_file_is_refused_unread(save):
    path = save("huge.csv", CSV)
    with path.open("ab") as file:
        file.truncate(1_000_000_001)
    with pytest.raises(InputError, match="bytes is over the limit"):
        read_labelled(path)


def test_a_stray_cell_far_from_the_data_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD10000"] = "text", "stray"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="up to XFD10000"):
        read_labelled(tmp_path / "far.xlsx")


def test_a_workbook_is_measured_unpacked(save, monkeypatch):
    path = save("packed.xlsx", workbook(data=GRID))
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("filler", " " * 100_000)
    monkeypatch.setattr("vhaf.data.formats.excel.MAX_FILE_BYTES", 100_000)
    with pytest.raises(InputError, match="bytes unpacked"):
        read_labelled(path)


def test_labels_stay_text(save):
    names = ["007", "1.10", "NA", "null", "nan", "#N/A", "true", "(other)"]
    rows = [["text", "label"], *([name, name] for name in names)]
    for path in save("a.csv", "\n".join(map(",".join, rows))), save("a.xlsx", workbook(data=rows)):
        assert read_labelled(path) == [(name, [name]) for name in names]


def test_numbers_as_labels_are_spelt_one_way(save):
    path = save(
        "a.json", '[{"text": "a", "label": [0, 1.0]}, {"text": "b", "label": 0}, {"text": 3, "label": NaN}]'
    )
    assert read_labelled(path) == [("a", ["0", "1"]), ("b", ["0"]), ("3", [])]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["Terms, fees;wifi", "wifi"], {}, ["Terms, fees", "wifi"]),
        (["['a;b', \"it's\"]", "[]"], {}, ["a;b", "it's"]),
        (["Terms, fees", "wifi"], {"label_separator": "none"}, ["Terms, fees"]),
        (["a#b", "c"], {"label_separator": "#"}, ["a", "b"]),
        (['"Best" of', "c"], {"literal_quotes": True}, ['"Best" of']),
    ],
)
def test_only_the_separator_splits_names(save, cells, options, expected):
    path = save("a.tsv", "text\tlabels\nx\t{}\ny\t{}\n".format(*cells))
    assert read_labelled(path, ReadOptions(**options))[0] == ("x", expected)


def test_class_columns_can_be_named(save):
    path = save("a.csv", "text,verified,a,b\nx,1,1,0\ny,1,0,1\n")
    assert read_labelled(path, ReadOptions(labels_column="a, b")) == [("x", ["a"]), ("y", ["b"])]


def test_what_is_merged_or_left_out_is_counted(save):
    reader = Reader()
    rows = "a,food\nb,Food\nc,food\na,wi-fi\nd,\ne,\n,food\nf,wifi\n"
    corpus = reader.corpus([save("a.csv", "Title\ntext,labels\n" + rows)])
    assert corpus.table["labels"].to_pylist() == [["food", "wi-fi"], ["food"], ["food"], ["wifi"]]
    assert reader.notes.lines() == [
        "rows above the header, skipped: 1 (in a.csv)",
        "unlabelled rows, left out: 2 (first: a.csv, row 7)",
        "rows with labels but no text, left out: 1 (first: a.csv, row 9)",
        "labels that differ only in case, merged: 1 ('Food' into 'food')",
        "labels that differ only in punctuation, kept apart: 1 ('wi-fi' and 'wifi')",
        "repeated sentences, merged with their labels: 1",
    ]


def test_fewasp_keeps_its_lists_and_its_text(save):
    listed = {"a": [[["x\xa0y", "."], ["a", "b", "other"]]], "b": [[["z"], ["b"]]]}
    path = save("a.json", json.dumps(listed))
    first = Reader().corpus([path]).table.to_pylist()[0]
    assert first == {"text": "x\xa0y .", "labels": ["a", "b", "other"], "example_of": ["a"]}
    assert read_labelled(path) == [("x\xa0y .", ["a", "b"]), ("z", ["b"])]


@pytest.mark.parametrize("values", [{"encoding": "klingon"}, {"encoding": "hex"}, {"delimiter": ";;"}])
def test_impossible_options_are_named(values):
    with pytest.raises(InputError, match=f"read.{next(iter(values))}"):
        ReadOptions.parse(values, "read")
