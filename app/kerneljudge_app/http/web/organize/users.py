from typing import Annotated

from fastapi import Form, Request, Response

from kerneljudge.contract.phrases import Joined, Phrase
from kerneljudge.contract.service import Link, Role, UserInfo
from kerneljudge_app.http.dependencies import Db, Organizer
from kerneljudge_app.http.lookup import Id, Offset
from kerneljudge_app.http.web.forms import done, show_once, site_router
from kerneljudge_app.http.web.rendering import PAGE_SIZE, page
from kerneljudge_app.services import tokens, users

router = site_router(for_organizers=True)

Name = Annotated[str, Form()]
ChosenRole = Annotated[Role, Form()]
Switch = Annotated[bool, Form()]


@router.get("/organize/users")
def users_page(request: Request, db: Db, organizer: Organizer, search: str = "", offset: Offset = 0) -> Response:
    return page(
        request,
        "organize/users.html",
        rows=users.search(db, organizer, search, PAGE_SIZE + 1, offset),
        invitations=users.invitations(db, organizer),
        search=search,
        offset=offset,
        signup=request.app.state.settings.signup,
    )


@router.get("/organize/user")
def user_page(request: Request, db: Db, organizer: Organizer, name: str) -> Response:
    user = users.find(db, name)
    return page(
        request,
        "organize/user.html",
        user=users.describe(user),
        queue_length=users.queue_length(db, user),
        tokens=tokens.listed(db, organizer, user) if organizer.role is Role.ADMIN else [],
    )


@router.post("/organize/users/add")
def add_user(
    request: Request, db: Db, organizer: Organizer, user: Name, role: ChosenRole = Role.CONTESTANT
) -> Response:
    return _show(request, Phrase("The link by which they set a password"), users.add(db, organizer, user, role))


@router.post("/organize/users/invite")
def invite(
    request: Request,
    db: Db,
    organizer: Organizer,
    role: ChosenRole = Role.CONTESTANT,
    uses: Annotated[int, Form(ge=1, le=users.MAX_USES)] = 1,
) -> Response:
    return _show(request, Phrase("The invitation"), users.invite(db, organizer, request.app.state.settings, role, uses))


@router.post("/organize/users/invitations/{id}/withdraw")
def withdraw_invitation(request: Request, db: Db, organizer: Organizer, id: Id) -> Response:
    users.withdraw_invitation(db, organizer, id)
    return done(request, "The invitation is withdrawn.")


@router.post("/organize/users/reset")
def reset_password(request: Request, db: Db, organizer: Organizer, user: Name) -> Response:
    return _show(request, Phrase("The link by which they set a new password"), users.offer_reset(db, organizer, user))


@router.post("/organize/users/role")
def set_role(
    request: Request,
    db: Db,
    organizer: Organizer,
    user: Name,
    role: ChosenRole,
    was: Annotated[Role | None, Form()] = None,
) -> Response:
    return _report(request, Phrase("Their role is {role}.", role=role), users.set_role(db, organizer, user, role, was))


@router.post("/organize/users/rights")
def set_rights(request: Request, db: Db, organizer: Organizer, user: Name, granted: Switch) -> Response:
    users.set_rights(db, organizer, user, may_send_references=granted)
    return done(request)


@router.post("/organize/users/suspension")
def set_suspension(request: Request, db: Db, organizer: Organizer, user: Name, suspended: Switch) -> Response:
    change = users.set_suspension(db, organizer, user, is_suspended=suspended)
    return _report(request, Phrase("They are suspended.") if suspended else Phrase("They are reinstated."), change)


@router.post("/organize/users/clear")
def clear_queue(request: Request, db: Db, organizer: Organizer, user: Name) -> Response:
    return _report(request, Phrase("Their queue is empty."), users.clear_queue(db, organizer, user))


def _report(request: Request, outcome: str, change: UserInfo) -> Response:
    sentences = [outcome]
    if change.cancelled:
        sentences.append(Phrase("Submissions cancelled: {count:,}.", count=change.cancelled))
    if change.links_withdrawn:
        sentences.append(Phrase("Invitations and password links withdrawn: {count:,}.", count=change.links_withdrawn))
    return done(request, Joined(sentences))


def _show(request: Request, label: str, link: Link) -> Response:
    until = Phrase("{label}, good until {moment} UTC", label=label, moment=f"{link.expires_at:%Y-%m-%d %H:%M}")
    return show_once(request, until, str(request.base_url).rstrip("/") + link.page)
