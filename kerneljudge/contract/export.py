"""Standings, and other tables, as files for a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence

from kerneljudge.contract.contest import Scoring, Standings
from kerneljudge.contract.roster import Roster

_FORMULA = re.compile(r'[\s"]*[=+\-@]')
_BY_TIME = (("solved", "score"), ("time_us", "speedup"))
_FIGURES = {  # the fields that are shown of a row, and of each of its cells
    Scoring.SPEEDUP: _BY_TIME,
    Scoring.SOLVED: _BY_TIME,
    Scoring.POINTS: (("points", "solved", "score"), ("points", "time_us", "speedup")),
    Scoring.CONTRIBUTIONS: (("accepted", "rubric_points", "prompt_bonus"), ()),
}


def standings_csv(standings: Standings) -> bytes:
    ids = ["roster_ids"] if any(row.roster_ids for row in standings.rows) else []
    totals, units = _FIGURES[standings.scoring]
    by_problem = (f"{column.problem} {unit}" for column in standings.columns for unit in units)
    table: list[Sequence[object]] = [["rank", "team", "members", *ids, *totals, *by_problem, "disqualified"]]
    for row in standings.rows:
        people = [", ".join(row.members), *(", ".join(row.roster_ids or ()) for _ in ids)]
        figures = (getattr(row.contributions or row, name) for name in totals)
        cells = (getattr(cell, unit) for cell in row.cells for unit in units)
        table.append([row.rank, row.team, *people, *figures, *cells, row.disqualified])
    return spreadsheet(table)


def links_csv(roster: Roster, url: str) -> bytes:
    """The link by which each new account sets its password. `url` is the service's."""
    rows = ((each.id, each.name, each.email, each.user, url + each.page) for each in roster.people if each.page)
    return spreadsheet([("id", "name", "email", "user", "link"), *rows])


def spreadsheet(rows: Iterable[Sequence[object]]) -> bytes:
    """With a byte order mark, without which Excel misreads all but ASCII. No text in it is taken for a formula."""
    writer = csv.writer(text := io.StringIO())
    writer.writerows([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _inert(cell: str) -> str:
    """A leading apostrophe marks a cell as text. Some spreadsheets take full-width signs for plain ones."""
    parts = re.split(r"(?<=[;\t\r\n])", cell)  # in many locales a spreadsheet starts a cell at each semicolon
    return "".join(f"'{part}" if _FORMULA.match(unicodedata.normalize("NFKC", part)) else part for part in parts)
