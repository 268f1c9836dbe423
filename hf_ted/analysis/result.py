"""What `analyze` returns."""

import html
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..utils.locks import locked_folder
from .output.folder import written_together
from .output.summary import FIRST_TO_READ, Summary, summary_of, summary_text
from .output.table_files import to_arrow, write_csv, write_parquet
from .output.tables import Table, conversations_table, groups_table, trend_table, turns_table
from .predicting import Scheme
from .report.page import write_report
from .report.teaching import Teaching
from .settings import Settings
from .statistics.overview import Overview
from .store import Store
from .topics import kept
from .topics.finder import Topics
from .topics.table import topic_columns

if TYPE_CHECKING:
    from pandas import DataFrame

IN_A_NOTEBOOK = 20


class Analysis:
    """Ranked conversations, as `analyze` returns them. Printing it gives the summary.

    The results wait in a temporary file, so only the tables that are asked for take memory.

    >>> import hf_ted
    >>> analysis = hf_ted.analyze([[{"speaker": "customer", "text": "It failed again. This is useless!"}]])
    >>> analysis.conversations[["id", "rank", "language", "went_badly"]]
      id  rank language  went_badly
    0  1     1       en        True
    >>> analysis.summary["went_badly"]["count"]
    1
    """

    def __init__(
        self,
        store: Store,
        overview: Overview,
        scheme: Scheme,
        settings: Settings,
        title: str,
        topics: Topics,
        teaching: Teaching,
    ) -> None:
        self._store, self._overview, self._scheme = store, overview, scheme
        self._settings, self._title, self._kept_topics = settings, title, topics.kept
        self._teaching = teaching
        self._trend = overview.days.trend(settings.period)
        self.summary: Summary = summary_of(overview, self._trend, scheme, topics, store.by_rank(FIRST_TO_READ))

    @cached_property
    def conversations(self) -> "DataFrame":
        """The rows of conversations.csv."""
        return to_arrow(self._table("conversations")).read_pandas()

    @cached_property
    def turns(self) -> "DataFrame":
        """The rows of turns.csv."""
        return to_arrow(self._table("turns")).read_pandas()

    @cached_property
    def trend(self) -> "DataFrame":
        """The rows of trend.csv: none if the export has no dates."""
        return to_arrow(self._table("trend")).read_pandas()

    @cached_property
    def groups(self) -> "DataFrame":
        """The rows of groups.csv."""
        return to_arrow(self._table("groups")).read_pandas()

    @cached_property
    def topics(self) -> "DataFrame":
        """The rows of topics.csv: none if the export is too small for topics."""
        return to_arrow(self._table("topics")).read_pandas()

    def save(self, output_dir: str | os.PathLike[str]) -> None:
        """Write the files that the command writes."""
        with locked_folder(output_dir):
            self._write(Path(output_dir))

    def __repr__(self) -> str:
        return summary_text(self.summary, self._scheme)

    def _repr_html_(self) -> str:
        first = to_arrow(self._table("conversations", IN_A_NOTEBOOK)).read_pandas()
        shown = [name for name in first if name in ("rank", "id", "reason", "quote") or name.startswith("quality_")]
        table = first[shown].to_html(index=False, na_rep="", justify="left", float_format="{:.3g}".format)
        # The classes keep a notebook from typesetting the text between two prices as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore"><pre>{html.escape(str(self))}</pre>{table}</div>'

    def _table(self, name: str, ranks: int = -1) -> Table:
        if name == "trend":
            return trend_table(self._trend, self._scheme)
        if name == "groups":
            return groups_table(self._overview.breakdowns(), self._scheme)
        if name == "topics":
            return Table(topic_columns(self._scheme), (list(row.values()) for row in self.summary["topics"]["found"]))
        if name == "turns":
            return turns_table(self._store.in_input_order(), self._overview.columns, self._scheme)
        return conversations_table(self._store.by_rank(ranks), self._overview.columns, self._scheme)

    def _write(self, folder: Path) -> None:
        settings = self._settings
        with written_together(folder, settings, self.summary) as paths:
            for name, path in paths.items():
                if name == "report.html":
                    found = self._store, self._overview, self.summary, self._scheme
                    write_report(*found, settings, self._title, self._teaching, path)
                elif name == kept.FILE:
                    kept.write_kept(self._kept_topics, path)
                else:
                    (write_csv if name.endswith(".csv") else write_parquet)(self._table(Path(name).stem), path)
