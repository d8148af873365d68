"""The words and lines of `vhaf summary`, which its page and its terminal share."""

from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

from tuning.report.pages import rendered
from vhaf.data.notes import quoted
from vhaf.data.periods import period_name
from vhaf.prediction.opinions import BLANK

Figures = dict[str, Any]  # as the JSON has them
Line = list[float | None]

UNKNOWN = "unknown"
_FEW_FOUND = 0.25  # of the complaints
_THIN = 0.25  # of the usual rows of a period; a first or last one often has only a few


def percent(share: float) -> str:
    return "0%" if not share else "<0.1%" if share < 0.0005 else f"{share:.{int(share < 0.0095)}%}"


@dataclass(frozen=True)
class Report:
    name: str
    found: Figures

    def page(self) -> str:
        return rendered("opinions.html", report=self, percent=percent, **self.found)

    @property
    def is_corrected(self) -> bool:
        return self.found["model_errors"] is not None

    def is_tags(self, aspect: str, kind: str = "criticised") -> bool:
        """Also where the model found too few of the labelled ones for its tags to be corrected."""
        return not self.is_corrected or self.found["aspects"][aspect][kind]["share"] is None

    @cached_property
    def aspects(self) -> list[str]:
        return [name for name, own in self.found["aspects"].items() if own["mentioned"]["rows"]]

    @cached_property
    def drawn(self) -> list[str]:
        """The aspects that get a line and a row of the grid. Noughts would pass for good news."""
        return [name for name in self.aspects if self.found["aspects"][name]["criticised"]["rows"]]

    @cached_property
    def uncorrected(self) -> list[str]:
        """Those that are drawn as tags, among others that are corrected."""
        is_drawn = self.is_corrected and self.found["groups"]
        return [name for name in self.drawn if is_drawn and self.is_tags(name)]

    @cached_property
    def periods(self) -> list[str]:
        return [each["period"] for each in self.found["by_period"] if each["period"] != BLANK]

    @property
    def ends(self) -> list[str]:
        return (
            [period_name(self.periods[0]), period_name(self.periods[-1], is_end=True)] if self.periods else []
        )

    @property
    def extent(self) -> str:
        rows = f"{self.found['rows']:,} row{'s' * (self.found['rows'] > 1)}"
        return ", ".join(filter(None, [rows, " to ".join(dict.fromkeys(self.ends))]))

    @cached_property
    def grid(self) -> list[Figures]:
        """The groups: first those that stand out, then the largest."""
        changed = list(dict.fromkeys(each["group"] for each in self.found["changes"]))
        parts = self.found["by_group"] if self.drawn else []
        return sorted(parts, key=lambda each: ([*changed, each["group"]].index(each["group"]), -each["rows"]))

    @property
    def warning(self) -> str:
        """Of a model that makes things look better than they are."""
        labelled, found = self._complaints_found
        if found < _FEW_FOUND * labelled:
            few = f"only {found}" if found else "none"
            return f"The model found {few} of {labelled} labelled complaints, so a rise may go unseen."
        if not any(own["criticised"]["rows"] for own in self.found["aspects"].values()):
            return "No row is tagged as a complaint. The model may be missing them."
        return ""

    @property
    def no_change(self) -> str:
        if len(self.periods) > 1:
            return "No change stands out from chance."
        advice = (
            "Changes need more than one period." if self.periods else "Add --per month to see what changed."
        )
        return f"No group stands out from chance. {advice}" if len(self.found["by_group"]) > 1 else advice

    @property
    def basis(self) -> str:
        if not self.is_corrected:
            return "These are tags, not shares of complaints. Add --model to correct for its errors."
        labelled, found = self._complaints_found
        rows = self.found["model_errors"]["rows"]
        return f"Corrected by {rows:,} labelled rows, where the model found {found} of {labelled} complaints."

    @property
    def taken(self) -> str:
        columns = (f"the {role} from {quoted(name)}" for role, name in self.found["columns"].items())
        return f"Took {', '.join(columns)}."

    def overall(self, aspect: str, kind: str) -> tuple[str, str]:
        """The figure and its interval. Tags get none, since it would pass for that of the true share."""
        own = self.found["aspects"][aspect][kind]
        if not self.is_corrected:
            return percent(own["share"]) if own["rows"] else "none", ""
        if own["share"] is None:
            return UNKNOWN, f"up to {percent(own['high'])}" if own["high"] < 0.995 else ""
        return percent(own["share"]), self.interval(own)

    @staticmethod
    def interval(own: Figures) -> str:
        return f"{percent(own['low']).replace('<0.1', '0').rstrip('%')}–{percent(own['high'])}"

    def share(self, part: Figures, aspect: str, kind: str = "criticised") -> float:
        own = part["aspects"][aspect][kind]
        return own["rows"] / part["rows"] if self.is_tags(aspect, kind) else own["share"]

    def trend(self, aspect: str, kind: str = "criticised", group: str | None = None) -> Line:
        """A share for each period, or None where it has too few rows to draw and begins no change."""
        parts = self.found["by_period"] if group is None else self._cells[group]
        by_period, usual = {part["period"]: part for part in parts}, median(part["rows"] for part in parts)
        begun = {each["since"] for each in self.found["changes"] if each["aspect"] == aspect}
        return [
            self.share(part, aspect, kind)
            if part and (part["rows"] >= _THIN * usual or part["period"] in begun)
            else None
            for part in map(by_period.get, self.periods)
        ]

    def subject(self, change: Figures) -> str:
        return ", ".join(filter(None, [change["group"], change["aspect"]]))

    def what(self, change: Figures) -> str:
        noun = "complaints" if change["kind"] == "criticised" else "mentions"
        return f"tagged {noun}" if self.is_tags(change["aspect"], change["kind"]) else noun

    def shares(self, change: Figures) -> tuple[str, str]:
        """The usual one, and the one that stands out."""
        is_tags = self.is_tags(change["aspect"], change["kind"])
        usual, changed = (
            percent(own["rows"] / own["of"] if is_tags else own["share"])
            for own in (change["usual"], change["changed"])
        )
        return usual, changed

    @staticmethod
    def when(change: Figures) -> str:
        since, until = period_name(change["since"] or ""), period_name(change["until"] or "", is_end=True)
        if not until:
            return f"since {since}" if since else ""
        if since != until:
            return f"from {since} to {until}"
        return f"on {since}" if since.count(" ") == 2 else f"in {since}"

    def sentence(self, change: Figures) -> str:
        (usual, changed), when = self.shares(change), self.when(change)
        figures = f"{usual} → {changed} {when}" if when else f"{changed}, against {usual} elsewhere"
        return f"{self.subject(change)}: {self.what(change)} {figures}"

    @cached_property
    def marks(self) -> dict[str, dict[str | None, str]]:
        """By aspect and group: whether complaints stand out upwards or downwards. None is all groups."""
        marks: dict[str, dict[str | None, str]] = {name: {} for name in self.aspects}
        for each in self.found["changes"]:
            if each["kind"] == "criticised":
                marks[each["aspect"]].setdefault(each["group"], "▲" if each["is_rise"] else "▼")
        return marks

    @cached_property
    def _cells(self) -> dict[str, list[Figures]]:
        cells: dict[str, list[Figures]] = {}
        for each in self.found["groups"]:
            cells.setdefault(each["group"], []).append(each)
        return cells

    @property
    def _complaints_found(self) -> tuple[int, int]:
        aspects = self.found["model_errors"]["aspects"].values() if self.is_corrected else ()
        labelled, found = (sum(own["criticised"][key] for own in aspects) for key in ("rows", "found"))
        return labelled, found
