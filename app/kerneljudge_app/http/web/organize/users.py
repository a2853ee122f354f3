from typing import Annotated

from fastapi import Form, Request, Response

from kerneljudge.contract.service import Link, Role
from kerneljudge_app.http.api import account as account_api
from kerneljudge_app.http.api import users as api
from kerneljudge_app.http.dependencies import Db, Organizer
from kerneljudge_app.http.lookup import Offset, find_user
from kerneljudge_app.http.web.forms import done, show_once, site_router
from kerneljudge_app.http.web.rendering import PAGE_SIZE, page

router = site_router(for_organizers=True)

Name = Annotated[str, Form()]
ChosenRole = Annotated[Role, Form()]
Switch = Annotated[bool, Form()]


@router.get("/organize/users")
def users_page(request: Request, db: Db, search: str = "", offset: Offset = 0) -> Response:
    rows, signup = api.list_users(db, search, PAGE_SIZE + 1, offset), request.app.state.settings.signup
    return page(request, "organize/users.html", rows=rows, search=search, offset=offset, signup=signup)


@router.get("/organize/user")
def user_page(request: Request, db: Db, organizer: Organizer, name: str) -> Response:
    tokens = account_api.list_tokens(db, organizer, name) if organizer.role is Role.ADMIN else []
    return page(request, "organize/user.html", user=api.describe_user(find_user(db, name)), tokens=tokens)


@router.post("/organize/users/add")
def add_user(
    request: Request, db: Db, organizer: Organizer, user: Name, role: ChosenRole = Role.CONTESTANT
) -> Response:
    return _show(request, "The link by which they set a password", api.add_user(db, organizer, user.strip(), role))


@router.post("/organize/users/invite")
def invite(
    request: Request,
    db: Db,
    organizer: Organizer,
    role: ChosenRole = Role.CONTESTANT,
    uses: Annotated[int, Form(ge=1, le=api.MAX_USES)] = 1,
) -> Response:
    return _show(request, "The invitation", api.invite(request, db, organizer, role, uses))


@router.post("/organize/users/reset")
def reset_password(request: Request, db: Db, organizer: Organizer, user: Name) -> Response:
    return _show(request, "The link by which they set a new password", api.reset_password(db, organizer, user))


@router.post("/organize/users/role")
def set_role(request: Request, db: Db, organizer: Organizer, user: Name, role: ChosenRole) -> Response:
    api.put_role(db, organizer, user, role)
    return done(request, "The role is changed.")


@router.post("/organize/users/rights")
def set_rights(request: Request, db: Db, organizer: Organizer, user: Name, granted: Switch) -> Response:
    api.put_rights(db, organizer, user, granted)
    return done(request)


@router.post("/organize/users/suspension")
def set_suspension(request: Request, db: Db, organizer: Organizer, user: Name, suspended: Switch) -> Response:
    api.put_suspension(db, organizer, user, suspended)
    return done(request)


def _show(request: Request, label: str, link: Link) -> Response:
    until = f"{label}, good until {link.expires_at:%Y-%m-%d %H:%M} UTC"
    return show_once(request, until, str(request.base_url).rstrip("/") + link.page)
