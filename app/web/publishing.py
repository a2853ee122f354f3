"""The pages on which an organizer publishes a problem."""

import secrets
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response, UploadFile
from fastapi.responses import RedirectResponse

from app import publishing
from app.access import Db, require_organizer
from app.store import problems, users
from app.web.rendering import templates

router = APIRouter(include_in_schema=False)


@router.get("/publish")
def publish_page(request: Request) -> Response:
    return templates.TemplateResponse(request, "publish.html", {"error": None, "slug": ""})


@router.post("/publish")
def publish(
    request: Request,
    db: Db,
    file: list[UploadFile],
    token: Annotated[str, Form()] = "",
    slug: Annotated[str, Form()] = "",
) -> Response:
    try:
        if (user := users.authenticate(db, token.strip())) is None:
            raise HTTPException(HTTPStatus.FORBIDDEN, "The token is not valid.")
        status = publishing.push(db, require_organizer(user), file, slug.strip(), None)
    except HTTPException as error:
        context = {"error": error.detail, "slug": slug}
        return templates.TemplateResponse(request, "publish.html", context, error.status_code)
    request.app.state.wake_workers()
    return RedirectResponse(status.page, HTTPStatus.SEE_OTHER)


@router.get("/problems/{slug}/versions/{number}")
def version_page(request: Request, db: Db, slug: str, number: int, key: str = "") -> Response:
    version = problems.find_version(db, slug, number) if 0 < number < 10**9 else None
    if version is None or not secrets.compare_digest(key.encode(), version.view_key.encode()):
        raise HTTPException(HTTPStatus.NOT_FOUND, "A version's page needs the link that was given when it was pushed.")
    context = {"status": publishing.status_of_version(version), "title": version.problem.manifest.title}
    return templates.TemplateResponse(request, "version.html", context, headers={"Cache-Control": "no-store"})
