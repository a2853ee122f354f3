import secrets
from typing import Annotated

from fastapi import Form, Request, Response, UploadFile

from kerneljudge_app.http.api import rejudges as rejudges_api
from kerneljudge_app.http.api import versions as api
from kerneljudge_app.http.api.rejudges import NamedRejudge
from kerneljudge_app.http.dependencies import Db, Organizer, Viewer, organizes
from kerneljudge_app.http.lookup import Id, NamedProblem, Offset, absent
from kerneljudge_app.http.web.forms import done, site_router
from kerneljudge_app.http.web.rendering import PAGE_SIZE, page
from kerneljudge_app.services import publishing
from kerneljudge_app.store import devices, problems, ranking, rejudges

router, shared = site_router(for_organizers=True), site_router()


@router.get("/organize/problems")
def problems_page(request: Request, db: Db) -> Response:
    versions, mixed_clocks = problems.latest_versions(db), ranking.problems_with_mixed_clocks(db)
    return page(request, "organize/problems.html", versions=versions, mixed_clocks=mixed_clocks)


@router.get("/publish")
def publish_page(request: Request, db: Db) -> Response:
    return page(request, "organize/publish.html", devices=devices.known_devices(db))


@router.post("/publish")
def publish(
    request: Request,
    db: Db,
    organizer: Organizer,
    file: list[UploadFile],
    slug: Annotated[str, Form()] = "",
    device: Annotated[str | None, Form()] = None,
    hidden: Annotated[bool, Form()] = False,
) -> Response:
    status = publishing.push(db, organizer, file, slug.strip(), device, is_hidden=hidden)
    request.app.state.wake_workers()
    return done(request, to=status.page)


@router.get("/organize/problems/{slug}")
def problem_page(request: Request, db: Db, slug: str) -> Response:
    versions, current = api.list_versions(db, slug), problems.current_version(db, slug)
    rejudge = current and rejudges.open_rejudge(db, current.problem_id)
    toolchains = rejudges.toolchains(db, current) if current else []
    context = {"versions": versions, "is_open": current is not None, "rejudge": rejudge, "toolchains": toolchains}
    has_mixed_clocks = current is not None and current.problem_id in ranking.problems_with_mixed_clocks(db)
    return page(request, "organize/problem.html", slug=slug, has_mixed_clocks=has_mixed_clocks, **context)


@router.post("/organize/problems/{slug}/visibility")
def set_visibility(
    request: Request, db: Db, organizer: Organizer, slug: str, hidden: Annotated[bool, Form()]
) -> Response:
    api.put_visibility(db, organizer, slug, hidden)
    return done(request)


@shared.get("/problems/{slug}/versions/{number}")
def version_page(request: Request, db: Db, viewer: Viewer, slug: str, number: Id, key: str = "") -> Response:
    """The link that a push gives works without logging in."""
    version = problems.find_version(db, slug, number)
    if not (version and (organizes(viewer) or secrets.compare_digest(key.encode(), version.view_key.encode()))):
        raise absent("such version for you", " Its page is for organizers, and for the link that its push gave.")
    status = publishing.status_of_version(version)
    return page(request, "organize/version.html", status=status, title=version.problem.manifest.title)


@router.post("/organize/problems/{slug}/rejudge")
def start_rejudge(request: Request, db: Db, organizer: Organizer, version: NamedProblem) -> Response:
    return done(request, to=f"/organize/rejudges/{rejudges_api.create_rejudge(request, db, organizer, version).id}")


@router.get("/organize/rejudges/{id}")
def rejudge_page(request: Request, db: Db, rejudge: NamedRejudge, offset: Offset = 0) -> Response:
    status = rejudges_api.get_rejudge(db, rejudge, PAGE_SIZE, offset)
    return page(request, "organize/rejudge.html", rejudge=status, offset=offset)


@router.post("/organize/rejudges/{id}/apply")
def apply_rejudge(request: Request, db: Db, organizer: Organizer, rejudge: NamedRejudge) -> Response:
    rejudges_api.apply_rejudge(db, organizer, rejudge)
    return done(request)


@router.post("/organize/rejudges/{id}/discard")
def discard_rejudge(request: Request, db: Db, organizer: Organizer, rejudge: NamedRejudge) -> Response:
    rejudges_api.discard_rejudge(db, organizer, rejudge)
    return done(request)
