"""The analysis of a winner, kept so that a report needs neither model nor data."""

from typing import Self

from tuning.record.entries import Entry
from tuning.record.record import ANALYSIS, Record
from vhaf.metrics.analysis import Analysis
from vhaf.metrics.diagnosis import Diagnosis


class ErrorAnalysis(Entry):
    """Of validation data, because users will choose by what the report shows them."""

    winner_at: int = 0
    analysis: Analysis | None = None  # of episodes
    diagnosis: Diagnosis | None = None  # of rows

    @classmethod
    def of_leader(cls, record: Record) -> Self | None:
        if not (record.winner and record.folder.exists(ANALYSIS)):
            return None
        found = cls.read(record.folder, ANALYSIS)
        return found if found.winner_at == record.winner.at else None
