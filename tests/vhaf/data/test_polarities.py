import json

import pytest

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
