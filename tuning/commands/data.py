"""`vhaf data check`: shows what was understood of the data."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import typer

from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.terminal import one_line
from vhaf.errors import InputError

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

app = typer.Typer(no_args_is_help=True, help="Inspect labelled sentences.")


@app.command()
@with_read_flags
def check(
    data: Annotated[
        str, typer.Argument(help="A file, a folder, a Hugging Face data set, 'sample' or a FewAsp name.")
    ],
    ways: Annotated[int, typer.Option(help="Classes in an episode.")] = 5,
    shots: Annotated[int, typer.Option(help="Support sentences per class.")] = 5,
    queries: Annotated[int, typer.Option(help="Query sentences per class.")] = 5,
    encoder: Annotated[str, typer.Option(help="The encoder whose tokens are counted.")] = ENCODER,
    max_tokens: Annotated[int, typer.Option(min=4, help="Where sentences are truncated.")] = 100,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
    *,
    read: ReadFlags,
) -> None:
    """Show the columns, classes, lengths and split that a search would use, and what it would leave out."""
    from vhaf.data.episodes import EpisodeShape
    from vhaf.data.options import ReadOptions
    from vhaf.data.summary import summarise, truncation
    from vhaf.encoder.vocabulary import misfit, plain_tokenizer

    shape = EpisodeShape.parse({"ways": ways, "shots": shots, "queries": queries}, "episode")
    summary, texts = summarise(data, shape, ReadOptions.parse(read, "read"))
    try:
        tokenizer = plain_tokenizer(encoder)
        summary["truncated"] = truncation(texts, encoder, tokenizer, max_tokens)
        summary["vocabulary_warning"] = misfit(texts.to_pylist(), encoder, tokenizer)
    except InputError as error:
        if encoder != ENCODER:
            raise InputError(f"--encoder: {error}") from None
        summary["truncated"] = summary["vocabulary_warning"] = (
            None  # the rest is worth having without a network
        )
        summary["notes"].append(f"truncation was not counted: {error}")
    if as_json:
        print(json.dumps(summary))
        return
    print("\n".join(map(one_line, _report(summary))))


def _report(summary: dict[str, Any]) -> Iterator[str]:
    yield "Files"
    yield from _files(summary["files"])
    yield ""
    yield "First rows, as they were read"
    for row in summary["files"][0]["first_rows"]:
        text = row["text"][:70] + "…" * (len(row["text"]) > 70)
        yield f"  {text}  ->  {'; '.join(row['labels']) or '(no label)'}"
    yield ""
    yield f"{summary['sentences']:,} distinct labelled sentences"
    counts = ", ".join(f"{count:,} with {labels}" for labels, count in summary["labels_per_sentence"].items())
    yield f"  labels:     {counts}"
    for unit, spread in summary["lengths"].items():
        yield f"  {unit + ':':<12}" + "{min:,} to {max:,}, median {median:,}, 95% up to {p95:,}".format(
            **spread
        )
    if cut := summary["truncated"]:
        about = "about " if cut["estimated"] else ""
        yield f"  truncated:  {about}{cut['sentences']:,} at {cut['max_tokens']} tokens of {cut['encoder']}"
    yield ""
    yield from _classes(summary)
    if summary["task"] == "episodes" and any(summary["splits"].values()):
        yield ""
        yield "Split for {ways}-way {shots}-shot {queries}-query episodes".format(**summary["episode"])
        for split, names in summary["splits"].items():
            yield f"  {split:<6}{len(names):>5,} classes {summary['split_sentences'][split]:>9,} sentences"
        shared = ", ".join(f"{pair} {count:,}" for pair, count in summary["overlap"].items())
        yield f"  overlap in sentences: {shared or 'none'}"
    yield ""
    search = "vhaf search own" if summary["task"] == "own" else "a search by episodes"
    yield f"Left out, merged or kept, in {search}" if summary["notes"] else "Nothing was left out."
    yield from (f"  {note}" for note in summary["notes"])
    yield ""
    for warning in filter(None, [*summary["warnings"], summary["vocabulary_warning"]]):
        yield f"Warning: {warning}"
    own, problem = summary["own"], summary["problem"]
    yield "These classes (vhaf search own)"
    yield (
        f"  Not ready: {own['problem']}"
        if own["problem"]
        else f"  Ready, with {own['split']}; rows of no class and small classes stay in."
    )
    yield "New classes, by episodes"
    yield f"  Not ready for a search: {problem}" if problem else "  Ready for a search."


def _files(files: list[dict[str, Any]]) -> Iterator[str]:
    from vhaf.data.notes import some

    def columns(file: dict[str, Any]) -> tuple[Any, ...]:
        return file["text_column"], file["label_columns"], file["layout"], file["ignored_columns"]

    for (text, labels, layout, ignored), group in groupby(files, columns):
        alike = list(group)
        rows = sum(file["rows"] for file in alike)
        yield f"  {some((Path(file['path']).name for file in alike), 3)}: {rows:,} rows"
        yield f"    text:     {text}"
        yield f"    labels:   {some(labels, 12)} ({layout})"
        if polarities := sum(file["polarities"] for file in alike):
            source = some(alike[0]["polarity_columns"], 12)
            yield f"    polarity: given for {polarities:,} labels" + f", in {source}" * bool(source)
        if ignored:
            yield f"    not used: {some(ignored, 12)}"


def _classes(summary: dict[str, Any]) -> Iterator[str]:
    split_of: dict[str, str] = {}
    for split, names in summary["splits"].items():
        split_of |= {name: f"{split_of[name]}+{split}" if name in split_of else split for name in names}
    yield f"{len(summary['classes']):,} classes"
    if summary["task"] == "own":  # which splits rows, and keeps every class
        yield f"  {'sentences':>9}  class"
        yield from (f"  {count:>9,}  {name}" for name, count in summary["classes"].items())
        return
    needed = summary["episode"]["shots"] + summary["episode"]["queries"]
    yield f"  {'sentences':>9}  {'split':<9}  class"
    for name, count in summary["classes"].items():
        unsplit = "too small" if count < needed or not summary["problem"] else "-"
        yield f"  {count:>9,}  {split_of.get(name, unsplit):<9}  {name}"
