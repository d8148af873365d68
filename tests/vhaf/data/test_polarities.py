import json
from itertools import product

import pytest

from tests.vhaf.data.exported import grid
from tests.vhaf.data.test_questions import offered
from vhaf.data.options import ReadOptions
from vhaf.data.readers import read_rows
from vhaf.errors import InputError

WANTED = {"one": {"food": "positive", "price": "negative"}, "two": {"food": "negative"}}


def lines(*labels):
    return "\n".join(
        json.dumps({"text": text, "labels": own}) for text, own in zip(WANTED, labels, strict=True)
    )


def opinion(name, polarity):
    return f'<Opinion category="{name}" polarity="{polarity}"/>'


LAYOUTS = {
    "hash.csv": "text,labels\none,food#POS;price#Negative\ntwo,food#neg\n",
    "braces.csv": 'text,labels\none,"{food, positive};{price, negative}"\ntwo,{food#Negative}\n',
    "columns.csv": "text,food,price\none,positive,NEG\ntwo,negative,\n",
    "tuples.txt": "one####[['x', 'food', 'positive'], ['y', 'price', 'neg']]\n"
    "two####[['x', 'food', 'NEG']]\n",
    "acos.csv": 'text,label1,label2\none,"0,1 food 2 1,2","0,1 price 0 1,2"\ntwo,"0,1 food 0 1,2",\n',
    "objects.jsonl": lines(
        [{"category": "food", "polarity": "pos"}, {"category": "price", "polarity": "neg"}],
        [{"category": "food", "sentiment": "negative"}],
    ),
    "mapping.jsonl": lines(*WANTED.values()),
    "lists.jsonl": lines(
        *({"category": list(own), "polarity": list(own.values())} for own in WANTED.values())
    ),
    "semeval.xml": "<r>"
    + "".join(
        f"<sentence><text>{text}</text>{''.join(map(opinion, own, own.values()))}</sentence>"
        for text, own in WANTED.items()
    )
    + "</r>",
}


def read(folder, name, content, **options):
    (folder / name).write_text(content)
    return read_rows(folder / name, ReadOptions(**options))


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_keeps_them_unless_told_not_to(name, tmp_path):
    rows, plain = read(tmp_path, name, LAYOUTS[name]), read(tmp_path, name, LAYOUTS[name], no_polarity=True)
    assert (rows.classes, rows.polarities) == (["food", "price"], WANTED)
    assert rows.polarity_RN.tolist() == [[2, 0], [0, -1]]
    assert not plain.polarities and plain.fingerprint() == rows.fingerprint()


@pytest.mark.parametrize("words", [("POS", "neg", "Negative"), (1, -1, -1)])
def test_a_row_for_each_aspect_has_them_in_a_column(words, tmp_path):
    content = "text,aspect,feeling\none,food,{}\none,price,{}\ntwo,food,{}\n".format(*words)
    assert read(tmp_path, "rows.csv", content, polarity_column="feeling").polarities == WANTED
    with pytest.raises(InputError, match="row 5: 'great' is no polarity"):
        read(tmp_path, "rows.csv", content + "three,food,great\n", polarity_column="feeling")


def test_equal_labels_keep_their_own_and_a_conflict_or_a_gap_is_unknown(tmp_path):
    labels = [["food#positive"], ["food#negative"], ["food#conflict"], ["food"], ["food#pos", "food#neg"]]
    content = "\n".join(json.dumps({"text": f"row {at}", "labels": own}) for at, own in enumerate(labels))
    rows = read(tmp_path, "rows.jsonl", content)
    assert rows.labels_RN.all() and rows.polarity_RN[:, 0].tolist() == [2, 0, -1, -1, -1]


OPINIONS = {
    "The tap drips": {"tap": -1},
    "The tap is new and good": {"tap": 1},
    "A fine door, a poor tap": {"door": 1, "tap": -1},
    "The door sticks": {"door": -1},
    "The door is brown": {"door": 0},
    "A warm bed": {"bed": 1},
    "A hard bed": {"bed": -1},
}
ENGLISH = {1: "positive", -1: "negative", 0: "neutral"}
RIGHT = {text: {name: ENGLISH[sign] for name, sign in own.items()} for text, own in OPINIONS.items()}
WORDS = {
    "english": ENGLISH,
    "short": {1: "POS", -1: "NEG", 0: "NEU"},
    "scale": {1: 1, -1: -1, 0: 0},
    "spanish": {1: "positivo", -1: "negativo", 0: "neutro"},
    "swahili": {1: "nzuri", -1: "mbaya", 0: "wastani"},
    "codes": {1: 2, -1: 0, 0: 1},
}


def in_cells(form, separator="; "):
    def content(words):
        cells = (
            separator.join(form.format(n, words[s]) for n, s in own.items()) for own in OPINIONS.values()
        )
        return "a.csv", grid([["text", "labels"], *zip(OPINIONS, cells, strict=True)])

    return content


def in_records(labels):
    def content(words):
        rows = (
            {"text": t, "labels": labels({n: words[s] for n, s in own.items()})}
            for t, own in OPINIONS.items()
        )
        return "a.jsonl", "\n".join(map(json.dumps, rows))

    return content


def in_rows(header, rows):
    def content(words):
        worded = ((t, {n: str(words[s]) for n, s in own.items()}) for t, own in OPINIONS.items())
        return "a.csv", grid([["text", *header], *([t, *row] for t, own in worded for row in rows(own))])

    return content


FORMS = {
    **{
        form: in_cells(form) for form in ("{}:{}", "{}#{}", "{} ({})", "{}_{}", "{} - {}", "{}/{}", "{} [{}]")
    },
    "objects": in_records(lambda own: [{"Category": name, "Sentiment": word} for name, word in own.items()]),
    "long": in_rows(["aspect", "polarity"], dict.items),
    "two lists": in_rows(["aspects", "sentiments"], lambda own: [[";".join(own), ";".join(own.values())]]),
    "numbered": in_rows(
        ["Aspect 1", "Sentiment 1", "Aspect 2", "Sentiment 2"],
        lambda own: [[*sum(own.items(), ()), "", ""][:4]],
    ),
}
WORDED_FORMS = {
    "pairs": in_cells("({}, {})", ", "),
    "wide brackets": in_cells("{}（{}）"),
    "prefixed": in_cells("{1}_{0}"),
    "spaced": in_cells("{}:{}", " "),
    "alternating": in_cells("{}; {}"),
    "mapping": in_records(dict),
    "triples": in_records(lambda own: [["it", name, word] for name, word in own.items()]),
    "unusual column": in_rows(["aspect", "Stimmung"], dict.items),
    "class columns": in_rows(
        ["tap", "door", "bed"], lambda own: [[own.get(n, "") for n in ("tap", "door", "bed")]]
    ),
}


def readings(path, **stated):
    try:
        return [read_rows(path, ReadOptions(**stated))]
    except InputError as error:
        return [read_rows(path, ReadOptions(**stated | answer)) for answer in offered(error)]


@pytest.mark.parametrize(
    ("form", "words"), [*product(FORMS, WORDS), *product(WORDED_FORMS, ["english", "short", "spanish"])]
)
def test_no_way_to_write_them_makes_classes_of_them_or_loses_them(save, form, words):
    found = readings(save(*(FORMS | WORDED_FORMS)[form](WORDS[words])))
    assert (["bed", "door", "tap"], RIGHT) in [(rows.classes, rows.polarities) for rows in found]
    assert len(found) == 1 or words not in ("english", "short")


def test_class_columns_in_an_unknown_language(save):
    content = "text,tap,door\nBoth are fine,nzuri,nzuri\nIt drips,mbaya,\n"
    found = readings(save("a.csv", content), labels_column="2-")[0]
    assert (found.classes, found.polarity_RN.tolist()) == (["door", "tap"], [[2, 2], [-1, 0]])


def test_a_polarity_without_its_aspect_is_named(save):
    with pytest.raises(InputError, match="row 3: 'positive' lacks its aspect"):
        read_rows(save("a.csv", "text,labels\nIt drips,tap#neg\nLovely,positive\n"))


def test_a_column_for_each_aspect_and_polarity(save):
    pairs = list(product(["tap", "door", "bed"], ENGLISH.values()))
    rows = ([text, *(int(pair in own.items()) for pair in pairs)] for text, own in RIGHT.items())
    assert read_rows(save("a.csv", grid([["text", *map("_".join, pairs)], *rows]))).polarities == RIGHT


@pytest.mark.parametrize(
    "names",
    [
        ["false positive", "false negative", "crash", "slow", "login"],
        ["FOOD#QUALITY", "FOOD#PRICES", "DRINKS#QUALITY", "DRINKS#PRICES", "SERVICE#GENERAL"],
        ["room 1", "room 2", "C++", "18+", "neutral", "conflict", "pos"],
        ["positive", "negative", "question", "spam"],
    ],
)
def test_classes_that_only_resemble_them_stay_whole(save, names):
    rows = read_rows(save("a.csv", grid([["text", "labels"], *((f"About {name}", name) for name in names)])))
    assert (rows.classes, rows.polarities) == (sorted(names), {})


def test_a_grid_of_classes_can_stay_whole(save):
    path = save(*in_cells("{}/{}")({1: "order", -1: "repair", 0: "query"}))
    assert len(read_rows(path, ReadOptions(polarity_values="none")).classes) == 7


@pytest.mark.parametrize("slip", ["postive", "posi", "1"])
def test_a_misspelt_polarity_is_no_class(save, slip):
    name, content = in_cells("{}#{}")(ENGLISH)
    path = save(name, content.replace("bed#positive", f"bed#{slip}"))
    with pytest.raises(InputError, match=f"row 7: '{slip}' is no polarity"):
        read_rows(path)
    assert read_rows(path, ReadOptions(polarity_values=f"{slip}=positive")).polarities == RIGHT


def test_one_polarity_for_several_labels_is_asked_about_and_a_score_is_none(save):
    content = "text,labels,sentiment\nGood all round,tap;door,{}\nIt drips,tap,{}\n"
    each, ignored = readings(save("a.csv", content.format("positive", "negative")))
    assert (each.polarity_RN.tolist(), ignored.polarities) == ([[2, 2], [-1, 0]], {})
    assert not read_rows(save("a.csv", content.format(0.83, -0.2))).polarities


EVERYDAY = [
    "colon-polarity.txt",
    "colon-polarity.csv",
    "hash-number-polarity.csv",
    "polarity-column-unused.csv",
    "polarity-words-other-language.csv",
    "colon-polarity-no-header.tsv",
    "capitalised-quadruples.jsonl",
]


@pytest.mark.parametrize("name", EVERYDAY)
def test_the_shared_everyday_files_give_their_answer(shared, name):
    rows = readings(shared / "data" / "everyday" / name)[0]
    assert [each.partition("#")[0].lower() for each in rows.classes] == ["app", "brakes", "saddle"]
    assert (len(rows), (rows.polarity_RN >= 0).sum()) == (12, 0 if "quadruples" in name else 15)
