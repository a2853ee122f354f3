"""Standings as a file for a spreadsheet."""

import csv
import io
import re
import unicodedata

from kerneljudge.contract.contest import Standings

_FORMULA = re.compile(r'[\s"]*[=+\-@]')


def standings_csv(standings: Standings) -> bytes:
    """With a byte order mark, without which Excel misreads all but ASCII."""
    writer = csv.writer(text := io.StringIO())
    by_problem = (f"{column.problem} {unit}" for column in standings.columns for unit in ("time_us", "speedup"))
    writer.writerow(["rank", "team", "members", "solved", "score", *by_problem, "disqualified"])
    for row in standings.rows:
        team, members, reason = map(_inert, (row.team, ", ".join(row.members), row.disqualified or ""))
        times = (value for cell in row.cells for value in (cell.time_us, cell.speedup))
        writer.writerow([row.rank, team, members, row.solved, row.score, *times, reason])
    return text.getvalue().encode("utf-8-sig")


def _inert(cell: str) -> str:
    """A leading apostrophe marks a cell as text. Some spreadsheets take full-width signs for plain ones."""
    parts = re.split(r"(?<=[;\t\r\n])", cell)  # in many locales a spreadsheet starts a cell at each semicolon
    return "".join(f"'{part}" if _FORMULA.match(unicodedata.normalize("NFKC", part)) else part for part in parts)
