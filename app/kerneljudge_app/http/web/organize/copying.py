from fastapi import Request, Response

from kerneljudge_app.http.dependencies import Db, Organizer
from kerneljudge_app.http.lookup import NamedProblem, find_contest
from kerneljudge_app.http.web.forms import site_router
from kerneljudge_app.http.web.rendering import page
from kerneljudge_app.services import copying

router = site_router(for_organizers=True)


@router.get("/organize/problems/{slug}/similar")
def similar_page(
    request: Request,
    db: Db,
    organizer: Organizer,
    version: NamedProblem,
    contest: str = "",
    first: str = "",
    second: str = "",
) -> Response:
    """With `first` and `second`, it shows those two submissions side by side."""
    if first and second:
        sides = copying.side_by_side(db, organizer, first, second)
        return page(request, "organize/side_by_side.html", sides=sides)
    report = copying.report(db, organizer, version, find_contest(db, contest) if contest else None)
    return page(request, "organize/similar.html", report=report)
