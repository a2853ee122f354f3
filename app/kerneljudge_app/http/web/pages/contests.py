from typing import Annotated

from fastapi import Form, Request, Response

from kerneljudge_app.http.dependencies import Caller, Db, Viewer
from kerneljudge_app.http.lookup import NamedContest, Offset
from kerneljudge_app.http.web.forms import done, site_router
from kerneljudge_app.http.web.rendering import page
from kerneljudge_app.services import contests
from kerneljudge_app.store import problems, proposals, submissions

router = site_router()


@router.get("/contests")
def contests_page(request: Request, db: Db, viewer: Viewer) -> Response:
    return page(request, "contests/list.html", contests=contests.listed(db, viewer))


@router.get("/contests/{slug}")
def contest_page(request: Request, db: Db, viewer: Viewer, contest: NamedContest, code: str = "") -> Response:
    info = contests.describe(db, viewer, contest)
    versions = problems.versions_in(db, contest) if info.rules.problems else []
    solved = submissions.solved(db, viewer, contest.starts_at) if viewer else set()
    return page(
        request,
        "contests/contest.html",
        contest=info,
        problems=[(version.problem, version.problem_id in solved) for version in versions],
        may_propose=info.team is not None and proposals.takes_proposals(contest),
        code=code,
    )


@router.post("/contests/{slug}/enter")
def enter(
    request: Request,
    db: Db,
    caller: Caller,
    contest: NamedContest,
    team: Annotated[str | None, Form()] = None,
    code: Annotated[str | None, Form()] = None,
) -> Response:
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
    standings = contests.standings(db, viewer, contest, request.app.state.standings, is_live=live)
    info = contests.describe(db, viewer, contest)
    return page(request, "contests/standings.html", contest=info, standings=standings, live=live, offset=offset)
