from typing import Annotated

from fastapi import Form, Request, Response

from kerneljudge_app.http.dependencies import Caller, Db, Viewer
from kerneljudge_app.http.lookup import NamedContest, Offset
from kerneljudge_app.http.web.forms import done, site_router
from kerneljudge_app.http.web.live import is_wanted, standings_stage, standings_stream
from kerneljudge_app.http.web.rendering import PAGE_SIZE, page
from kerneljudge_app.services import contests
from kerneljudge_app.store import entries, problems, proposals, teams
from kerneljudge_app.store.refusals import Invalid

router = site_router()


@router.get("/contests")
def contests_page(request: Request, db: Db, viewer: Viewer, offset: Offset = 0) -> Response:
    rows = contests.listed(db, viewer, PAGE_SIZE + 1, offset)
    return page(request, "contests/list.html", contests=rows, offset=offset)


@router.get("/contests/{slug}")
def contest_page(request: Request, db: Db, viewer: Viewer, contest: NamedContest, code: str = "") -> Response:
    info = contests.describe(db, viewer, contest)
    team = teams.team_of(db, contest, viewer)
    versions = problems.versions_in(db, contest) if info.rules.problems else []
    solved = entries.solved_by(db, contest, team, versions) if team else set()
    return page(
        request,
        "contests/contest.html",
        contest=info,
        problems=[
            (version.definition["slug"], problems.title_in(db, contest, version), version.problem_id in solved)
            for version in versions
        ],
        may_propose=proposals.may_propose(contest, team),
        may_leave=team is not None and teams.may_leave(db, contest, team),
        code=code,
    )


@router.get("/contests/{slug}/submissions")
def team_uploads_page(request: Request, db: Db, caller: Caller, contest: NamedContest, offset: Offset = 0) -> Response:
    rows = contests.team_uploads(db, caller, contest, PAGE_SIZE + 1, offset)
    info = contests.describe(db, caller, contest)
    return page(request, "contests/submissions.html", contest=info, rows=rows, offset=offset)


@router.post("/contests/{slug}/enter")
def enter(
    request: Request,
    db: Db,
    caller: Caller,
    contest: NamedContest,
    team: Annotated[str, Form()] = "",
    code: Annotated[str, Form()] = "",
) -> Response:
    if contest.team_size > 1 and not team.strip() and code.strip().lower() in ("", contest.invitation):
        raise Invalid("Give a name to found a team, or a team's code to join it.")
    contests.enter(db, caller, contest, team, code)
    return done(request, "You are in.", f"/contests/{contest.slug}")


@router.post("/contests/{slug}/leave")
def leave(request: Request, db: Db, caller: Caller, contest: NamedContest) -> Response:
    contests.leave(db, caller, contest)
    return done(request, "You have left the contest.")


@router.get("/contests/{slug}/standings")
def standings_page(
    request: Request, db: Db, viewer: Viewer, contest: NamedContest, live: bool = False, offset: Offset = 0
) -> Response:
    if is_wanted(request):
        contests.require_standings(db, viewer, contest, is_live=live)
        return standings_stream(request, viewer, contest.slug, is_live=live, offset=offset)
    cache = request.app.state.standings
    standings = contests.standings(db, viewer, contest, cache, is_live=live, limit=PAGE_SIZE, offset=offset)
    info = contests.describe(db, viewer, contest)
    stage = standings_stage(info, standings, offset)
    return page(
        request, "contests/standings.html", contest=info, standings=standings, stage=stage, live=live, offset=offset
    )


@router.get("/contests/{slug}/lead")
def lead_page(request: Request, db: Db, viewer: Viewer, contest: NamedContest) -> Response:
    top, climbs = contests.lead(db, viewer, contest, request.app.state.standings)
    info = contests.describe(db, viewer, contest)
    return page(request, "contests/lead.html", contest=info, climbs=climbs, frozen_at=top.frozen_at)
