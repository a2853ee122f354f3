from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import click

from kerneljudge.cli import options
from kerneljudge.cli.connection import connect
from kerneljudge.cli.leaderboard import rank_of
from kerneljudge.cli.terminal import answer, local_time, say, show_json, show_table
from kerneljudge.contract.contest import Cell, Scoring, Standing, Standings, TeamInfo
from kerneljudge.contract.export import standings_csv
from kerneljudge.contract.wording import speedup_words

_TOTALS = {
    Scoring.POINTS: (">points", ">score", ">solved"),
    Scoring.CONTRIBUTIONS: (">accepted", ">rubric", ">prompt", ">pending"),
}


@click.group()
def contest() -> None:
    """List and enter contests, and see their standings."""


@contest.command(name="list")
@options.as_json
def list_contests(as_json: bool) -> None:
    """List the service's contests."""
    with connect() as client:
        contests = client.contests()
    rows = [
        (each.slug, each.rules.title, each.stage, _deadline(each.rules.ends_at), each.team.name if each.team else "")
        for each in contests
    ]
    if as_json:
        show_json(contests)
    else:
        show_table(("contest", "title", "stage", "deadline", "your team"), rows, "There has been no contest yet.")


@contest.command()
@click.argument("slug")
@options.as_json
def show(slug: str, as_json: bool) -> None:
    """Show a contest's times, problems and announcements."""
    with connect() as client:
        info = client.contest(slug)
    rules = info.rules
    parts = [
        f"{rules.title}: {info.stage}, from {local_time(rules.starts_at)} to {_deadline(rules.ends_at)}",
        rules.description.strip(),
        f"Problems: {', '.join(rules.problems) or 'none that you can see yet'}",
        "\n".join(f"{slug} ends at {local_time(each.ends_at)}." for slug, each in rules.terms.items() if each.ends_at),
        f"A team may send {cap} ranked uploads to each problem." if (cap := rules.max_ranked_uploads) else "",
        _describe(info.team) if info.team else "",
        *(f"Announced {local_time(each.at)}:\n{each.text.strip()}" for each in info.announcements),
    ]
    answer(info, "\n\n".join(filter(None, parts)), as_json)


@contest.command()
@click.argument("slug")
@click.option("--team", help="A new team's name. Default: your own.")
@click.option("--code", help="A team's, to join it; or the contest's invitation.")
@options.as_json
def enter(slug: str, team: str | None, code: str | None, as_json: bool) -> None:
    """Take part. From then on your ranked uploads to its problems count."""
    with connect() as client:
        entered = client.enter(slug, team, code)
    answer(entered, _describe(entered), as_json)


@contest.command()
@click.argument("slug")
@click.option("--live", is_flag=True, help="For organizers: with the uploads that a freeze hides.")
@click.option("--csv", type=click.Path(dir_okay=False, path_type=Path), help="Also save them, for a spreadsheet.")
@options.as_json
def standings(slug: str, live: bool, csv: Path | None, as_json: bool) -> None:
    """Show a contest's standings."""
    with connect() as client:
        found = client.standings(slug, live=live)
    if csv:
        _save(csv, standings_csv(found), "--csv")
    if as_json:
        show_json(found)
    else:
        _show_standings(found)


@contest.command()
@click.argument("slug")
@options.limit
@options.as_json
def submissions(slug: str, limit: int, as_json: bool) -> None:
    """List what your team has sent to a contest, newest first."""
    with connect() as client:
        past = client.team_submissions(slug, limit)
    rows = [
        (
            *(each.id, each.user, each.problem, "unranked" if each.unranked else each.verdict or each.state),
            *(f"{each.time_us:,.1f} µs" if each.time_us else "", local_time(each.submitted_at)),
        )
        for each in past
    ]
    if as_json:
        show_json(past)
    else:
        show_table((">id", "by", "problem", "verdict", ">time", "submitted"), rows, "There is none yet.")


@contest.command()
@click.argument("slug")
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--encoding", default="utf-8", show_default=True, help="Of the file, such as gb18030 or cp1252.")
@click.option("--make-accounts", is_flag=True, help="For those who have none. Each gets a link that sets a password.")
@options.as_json
def roster(slug: str, file: BinaryIO | None, encoding: str, make_accounts: bool, as_json: bool) -> None:
    """For organizers: show a contest's roster, or replace it from a CSV FILE.

    The file has the column id, and any of user, email, name and team.
    """
    with connect() as client:
        found = (
            client.replace_roster(slug, file.read(), encoding, make_accounts=make_accounts)
            if file
            else client.roster(slug)
        )
    if as_json:
        show_json(found)
        return
    rows = [(each.id, each.name, each.email or "", each.user or "", each.team or "") for each in found.people]
    show_table(("id", "name", "email", "user", "team"), rows, "The roster is empty.")
    for each in (each for each in found.people if each.page):
        say(f"{each.user} sets a password at {client.url}{each.page}")


@contest.command()
@click.argument("slug")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--best", is_flag=True, help="Only each team's best uploads.")
@options.as_json
def sources(slug: str, file: Path, best: bool, as_json: bool) -> None:
    """For organizers: save all that counts in a contest as a zip FILE."""
    with connect() as client:
        _save(file, client.contest_sources(slug, best=best), "FILE")
    answer({"file": str(file)}, f"Saved {file}.", as_json)


def _save(path: Path, content: bytes, parameter: str) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise click.BadParameter(f"Cannot write it: {error.strerror}.", param_hint=parameter) from error


def _show_standings(found: Standings) -> None:
    rows = [(rank_of(row), row.team, *_totals(row), *map(_cell, row.cells)) for row in found.rows]
    headings = (
        ">rank",
        "team",
        *_TOTALS.get(found.scoring, (">score", ">solved")),
        *(f">{column.problem}" for column in found.columns),
    )
    show_table(headings, rows, "Nobody has entered yet.")
    for row in (row for row in found.rows if row.disqualified):
        say(f"{row.team} is disqualified: {row.disqualified}")
    if found.frozen_at:
        say(f"Frozen: uploads since {local_time(found.frozen_at)} appear at the reveal.")
    elif found.is_final:
        say("These results are final.")


def _deadline(ends_at: datetime | None) -> str:
    return local_time(ends_at) if ends_at else "no deadline"


def _totals(row: Standing) -> list[str]:
    if row.contributions:
        return [f"{value:.10g}" for _, value in row.contributions]
    points = [] if row.points is None else [f"{row.points:.10g}"]
    return [*points, speedup_words(row.score), str(row.solved)]


def _cell(cell: Cell) -> str:
    return (speedup_words(cell.speedup) if cell.speedup else "-") + (f" (+{cell.pending})" if cell.pending else "")


def _describe(team: TeamInfo) -> str:
    if team.disqualified:
        return f"Your team {team.name} is disqualified, so its uploads do not count: {team.disqualified}"
    return f"You are in the team {team.name}, of {', '.join(team.members)}. Its code is {team.code}."
