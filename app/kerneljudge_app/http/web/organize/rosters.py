from typing import Annotated

from fastapi import Form, Request, Response, UploadFile

from kerneljudge.contract.export import links_csv
from kerneljudge_app.http.dependencies import Db, Organizer
from kerneljudge_app.http.lookup import NamedContest, Offset
from kerneljudge_app.http.web.forms import done, site_router
from kerneljudge_app.http.web.rendering import page
from kerneljudge_app.services import contests, rosters
from kerneljudge_app.store.refusals import Invalid

router = site_router(for_organizers=True)


@router.get("/organize/contests/{slug}/roster")
def roster_page(request: Request, db: Db, organizer: Organizer, contest: NamedContest, offset: Offset = 0) -> Response:
    roster = rosters.describe(db, organizer, contest)
    info = contests.describe(db, organizer, contest)
    return page(request, "organize/roster.html", contest=info, roster=roster, offset=offset)


@router.post("/organize/contests/{slug}/roster")
def replace(
    request: Request,
    db: Db,
    organizer: Organizer,
    contest: NamedContest,
    file: UploadFile | None = None,
    encoding: Annotated[str, Form()] = "utf-8",
    make_accounts: Annotated[bool, Form()] = False,
    revision: Annotated[str, Form()] = "",
) -> Response:
    """New accounts' links are too many for a cookie, so they are the answer itself."""
    if not (file and file.filename):
        raise Invalid("Choose a CSV file.")
    roster = rosters.replace(
        db, organizer, contest, file.file.read(), encoding, makes_accounts=make_accounts, revision=revision
    )
    if not any(each.page for each in roster.people):
        return done(request, "The roster is saved.")
    headers = {"Content-Disposition": f'attachment; filename="{contest.slug}-links.csv"'}
    return Response(links_csv(roster, str(request.base_url).rstrip("/")), media_type="text/csv", headers=headers)
