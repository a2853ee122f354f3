from typing import Annotated

from fastapi import Form, Query, Request, Response, UploadFile

from kerneljudge import statements
from kerneljudge.contract import Package
from kerneljudge.contract.base import Matching, Text
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.pictures import media_type
from kerneljudge.contract.problem import LANGUAGE_TAG
from kerneljudge_app.http.dependencies import Db, Organizer, Viewer
from kerneljudge_app.http.lookup import Id, NamedProblem, NamedVersion, Offset, find_row, read_files
from kerneljudge_app.http.web.forms import done, site_router
from kerneljudge_app.http.web.rendering import PAGE_SIZE, page
from kerneljudge_app.http.web.translation import ENGLISH, language_names, languages
from kerneljudge_app.services import publishing, rejudges, visibility
from kerneljudge_app.store import devices, problems, ranking
from kerneljudge_app.store.models import ProblemVersion
from kerneljudge_app.store.rejudge_previews import open_rejudge
from kerneljudge_app.store.rejudges import toolchains

_Tag = Annotated[str, Matching(f"^(?:{LANGUAGE_TAG})?$", Phrase("a language's tag, such as zh"))]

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
    preview: Annotated[bool, Form()] = False,
) -> Response:
    if preview:
        package = publishing.read_package(read_files(file), slug.strip() or None)
        return _preview_page(request, package, package.problem.statement)
    wake = request.app.state.wake_workers
    status = publishing.push(db, organizer, read_files(file), wake, slug=slug.strip(), device=device, hides=hidden)
    return done(request, to=status.page)


@router.get("/organize/problems/{slug}")
def problem_page(request: Request, db: Db, organizer: Organizer, slug: str) -> Response:
    versions = publishing.versions(db, organizer, slug)
    current = problems.current_version(db, slug)
    return page(
        request,
        "organize/problem.html",
        slug=slug,
        versions=versions,
        rejudge=current and open_rejudge(db, current.problem_id),
        toolchains=toolchains(db, current) if current else [],
        contests=visibility.contests_opening(db, current.problem_id) if current else [],
        has_mixed_clocks=current is not None and current.problem_id in ranking.problems_with_mixed_clocks(db),
    )


@router.get("/organize/problems/{slug}/statement")
def statement_page(
    request: Request, db: Db, version: NamedProblem, slug: str, translation: Annotated[_Tag, Query()] = ""
) -> Response:
    package, latest = version.package, problems.versions(db, slug)[0].number
    return _preview_page(request, package, package.problem.statement_text(translation), latest, translation)


@router.post("/organize/problems/{slug}/statement")
def save_statement(
    request: Request,
    db: Db,
    organizer: Organizer,
    version: NamedProblem,
    latest: Annotated[int, Form()],
    statement: Annotated[Text, Form()] = "",
    translation: Annotated[_Tag, Form()] = "",
    preview: Annotated[bool, Form()] = False,
) -> Response:
    if preview:
        return _preview_page(request, version.package, statement, latest, translation)
    status = publishing.reword(db, organizer, version.owner.slug, statement, seen_latest=latest, tag=translation)
    return done(request, "The statement is saved.", to=f"/problems/{status.problem}")


@router.post("/organize/problems/{slug}/visibility")
def set_visibility(
    request: Request, db: Db, organizer: Organizer, slug: str, hidden: Annotated[bool, Form()]
) -> Response:
    publishing.set_hidden(db, organizer, slug, is_hidden=hidden)
    return done(request)


@shared.get("/problems/{slug}/versions/{number}")
def version_page(request: Request, db: Db, viewer: Viewer, slug: str, number: Id, key: str = "") -> Response:
    """The link that a push gives works without logging in."""
    version = visibility.find_version(db, viewer, slug, number, key)
    return page(
        request,
        "organize/version.html",
        status=publishing.status_of(db, version),
        title=version.title,
        version_id=version.id,
        versions=publishing.versions(db, viewer, slug) if viewer and viewer.organizes else [],
    )


@router.post("/organize/problems/{slug}/versions/{number}/restore")
def restore_version(
    request: Request,
    db: Db,
    organizer: Organizer,
    version: NamedVersion,
    latest: Annotated[int | None, Form()] = None,
) -> Response:
    status = publishing.restore(db, organizer, version, seen_latest=latest)
    notice = Phrase("Version {old} is open again, as version {new}.", old=version.number, new=status.number)
    return done(request, notice, to=f"/organize/problems/{status.problem}")


@router.post("/organize/checks/{id}/cancel")
def cancel_check(request: Request, db: Db, organizer: Organizer, id: Id) -> Response:
    """By the version's id, since a proposal's has no slug and no number."""
    publishing.cancel_check(db, organizer, find_row(db, ProblemVersion, id))
    return done(request, "The check is cancelled.")


@router.post("/organize/problems/{slug}/rejudge")
def start_rejudge(request: Request, db: Db, organizer: Organizer, version: NamedProblem) -> Response:
    status = rejudges.start(db, organizer, version, request.app.state.wake_workers)
    return done(request, to=f"/organize/rejudges/{status.id}")


@router.get("/organize/rejudges/{id}")
def rejudge_page(request: Request, db: Db, organizer: Organizer, id: Id, offset: Offset = 0) -> Response:
    status = rejudges.status_of(db, organizer, id, PAGE_SIZE, offset)
    return page(request, "organize/rejudge.html", rejudge=status, offset=offset)


@router.post("/organize/rejudges/{id}/apply")
def apply_rejudge(request: Request, db: Db, organizer: Organizer, id: Id) -> Response:
    rejudges.apply(db, organizer, id, request.app.state.wake_workers)
    return done(request)


@router.post("/organize/rejudges/{id}/discard")
def discard_rejudge(request: Request, db: Db, organizer: Organizer, id: Id) -> Response:
    rejudges.discard(db, organizer, id)
    return done(request)


def _preview_page(request: Request, package: Package, text: str, latest: int | None = None, tag: str = "") -> Response:
    """With the number of the `latest` version, the page has the editor. The pictures may have no address yet."""
    embedded = {path: f"data:{media_type(path)};base64,{content}" for path, content in package.pictures.items()}
    return page(
        request,
        "organize/statement.html",
        title=package.problem.manifest.title,
        text=text,
        tag=tag,
        tags=language_names({*package.problem.translations, *languages().keys() - {ENGLISH}}),
        preview=statements.render(text, embedded),
        editing=latest and {"slug": package.problem.slug, "latest": latest},
    )
