"""Contests, as organizers run them."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Announcement, Closing, Rules, Stage, TeamInfo
from kerneljudge_app.services.contests import describe_notice, describe_team
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.store import audit, contests, devices, finals, teams
from kerneljudge_app.store.models import Contest, User, now
from kerneljudge_app.store.refusals import Conflict, NotFound

MomentName = Literal["starts_at", "freezes_at", "ends_at"]


def create(db: Session, actor: User, slug: str, rules: Rules) -> Contest:
    require_organizer(actor)
    devices.check_device(db, rules.device)
    contest = contests.create(db, slug, rules)
    audit.commit(db, actor, "create contest", slug)
    return contest


def change(db: Session, actor: User, contest: Contest, rules: Rules) -> None:
    require_organizer(actor)
    if rules.device != contest.device:
        devices.check_device(db, rules.device)
    before = contests.rules_of(contest)
    contests.change(db, contest, rules)
    changed = ", ".join(name for name, value in rules if value != getattr(before, name))
    audit.commit(db, actor, "change contest", f"{contest.slug}: {changed or 'nothing'}")


def move_to_now(db: Session, actor: User, contest: Contest, moment: MomentName) -> None:
    """Starts, freezes or ends the contest. A moment that has passed is never moved, as that would change results."""
    require_organizer(actor)
    contests.lock(db, contest)
    at = now()
    for name, verb in (("ends_at", "ended"), ("freezes_at", "frozen"), ("starts_at", "started")):
        passed: datetime | None = getattr(contest, name)
        if name in (moment, "ends_at") and passed and passed <= at:
            raise Conflict(f"It has already {verb}, at {passed:%Y-%m-%d %H:%M:%S} UTC. Nothing was changed.")
    if moment != "starts_at" and contest.stage is Stage.UPCOMING:
        raise Conflict("It has not started yet. Nothing was changed.")
    moments: dict[str, datetime | None] = {moment: at}
    if moment == "ends_at" and contest.freezes_at and contest.freezes_at >= at:
        moments["freezes_at"] = None
    change(db, actor, contest, contests.rules_of(contest).model_copy(update=moments))


def delete(db: Session, actor: User, contest: Contest) -> None:
    require_organizer(actor)
    slug = contest.slug
    contests.remove(db, contest)
    audit.commit(db, actor, "delete contest", slug)


def renew_invitation(db: Session, actor: User, contest: Contest) -> None:
    require_organizer(actor)
    contest.invitation = contests.new_code()
    audit.commit(db, actor, "renew invitation", contest.slug)


def announce(db: Session, actor: User, contest: Contest, text: str) -> Announcement:
    require_organizer(actor)
    notice = contests.announce(db, contest, text)
    audit.commit(db, actor, "announce", f"{notice.id} in {contest.slug}")
    return describe_notice(notice)


def retract(db: Session, actor: User, contest: Contest, notice_id: int) -> None:
    require_organizer(actor)
    if not contests.retract(db, contest, notice_id):
        raise NotFound(f"There is no announcement {notice_id} in this contest.")
    audit.commit(db, actor, "retract", f"{notice_id} in {contest.slug}")


def list_teams(actor: User, contest: Contest) -> list[TeamInfo]:
    require_organizer(actor)
    return [describe_team(team) for team in contest.teams]


def disqualify(db: Session, actor: User, contest: Contest, team_id: int, reason: str | None) -> TeamInfo:
    """With no reason, takes the disqualification back."""
    require_organizer(actor)
    if (team := next((each for each in contest.teams if each.id == team_id), None)) is None:
        raise NotFound(f"There is no team {team_id} in this contest.")
    teams.disqualify(db, contest, team, reason)
    audit.commit(db, actor, "disqualify" if reason else "requalify", f"{team.name} in {contest.slug}")
    return describe_team(team)


def remove_member(db: Session, actor: User, contest: Contest, user: User) -> None:
    require_organizer(actor)
    teams.leave(db, contest, user)
    audit.commit(db, actor, "remove member", f"{user.name} from {contest.slug}")


def reveal(db: Session, actor: User, contest: Contest) -> None:
    require_organizer(actor)
    contests.reveal(db, contest)
    audit.commit(db, actor, "reveal", contest.slug)


def closing(db: Session, actor: User, contest: Contest) -> Closing:
    require_organizer(actor)
    return finals.closing(db, contest)


def finalize(db: Session, actor: User, contest: Contest, wake: Callable[[], None]) -> Closing:
    """Has the leaders measured again or, once they are, makes the results final."""
    require_organizer(actor)
    state = finals.finalize(db, contest)
    if db.new or db.dirty:
        audit.commit(db, actor, "finalize" if state.is_final else "measure leaders", contest.slug)
        wake()
    return state


def reopen(db: Session, actor: User, contest: Contest) -> Closing:
    require_organizer(actor)
    finals.reopen(db, contest)
    audit.commit(db, actor, "reopen", contest.slug)
    return finals.closing(db, contest)
