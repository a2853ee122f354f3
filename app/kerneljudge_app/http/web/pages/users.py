from fastapi import Request, Response

from kerneljudge_app.http.dependencies import Db, Viewer
from kerneljudge_app.http.web.forms import site_router
from kerneljudge_app.http.web.rendering import page
from kerneljudge_app.services import contests, users, visibility
from kerneljudge_app.store import ranking, teams

router = site_router()


@router.get("/users/{name:path}")
def user_page(request: Request, db: Db, viewer: Viewer, name: str) -> Response:
    user = users.find(db, name)
    entered = [(contests.describe(db, viewer, contest), team) for contest, team in teams.entered_by(db, user)]
    return page(
        request,
        "user.html",
        user=user,
        places=ranking.places_of(db, user, visibility.open_problems(db, viewer)),
        contests=[(contest, team) for contest, team in entered if contest.may_enter],
    )
