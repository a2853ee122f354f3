"""The use cases by which organizers create, change and close a contest."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Literal

from pydantic_core import to_jsonable_python
from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Announcement, Closing, Rules, Stage, TeamInfo
from kerneljudge.contract.phrases import Joined, Phrase
from kerneljudge_app.services.contests import describe_notice, describe_team
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.store import audit, contests, devices, finals, teams
from kerneljudge_app.store.models import Contest, User, now
from kerneljudge_app.store.refusals import Conflict, Invalid, NotFound

MomentName = Literal["starts_at", "freezes_at", "ends_at"]
Step = Literal["measure", "final"]

_CHANGE = Phrase("change contest")
_CHANGES_TOLD = 5


def create(db: Session, actor: User, slug: str, rules: Rules) -> Contest:
    require_organizer(actor)
    devices.check_device(db, rules.device)
    contest = contests.create(db, slug, rules)
    audit.commit(db, actor, "create contest", slug)
    return contest


def change(db: Session, actor: User, contest: Contest, rules: Rules, revision: int | None = None) -> None:
    """Saves new rules. If `revision` is given, refuses when the rules have changed since that revision."""
    require_organizer(actor)
    contests.lock_unless_final(db, contest)
    before = contests.rules_of(contest)
    if rules == before:
        return
    if revision is not None and revision != contest.revision:
        changed = Phrase("The contest has changed since you opened it, so nothing was saved.")
        raise Conflict(Joined([changed, *_since(db, contest, revision)]))
    if rules.device != contest.device:
        devices.check_device(db, rules.device)
    contests.change(db, contest, rules)
    record_change(db, actor, contest, before)
    db.commit()


def record_change(db: Session, actor: User, contest: Contest, before: Rules) -> None:
    """Writes the audit entry of a new revision of the rules, with the old and the new value of each changed field."""
    old, new = (dict(each) for each in (before, contests.rules_of(contest)))
    changes = (f"{name} from {_spelled(old[name])} to {_spelled(new[name])}" for name in new if new[name] != old[name])
    audit.record(db, actor, _CHANGE, f"{contest.slug}: {'; '.join(changes)}")


def move_to_now(db: Session, actor: User, contest: Contest, moment: MomentName) -> None:
    """Starts, freezes or ends the contest. A moment that has passed is never moved, as that would change results."""
    require_organizer(actor)
    contests.lock(db, contest)
    at = now()
    verbs = {"ends_at": Phrase("ended"), "freezes_at": Phrase("frozen"), "starts_at": Phrase("started")}
    for name, verb in verbs.items():
        passed: datetime | None = getattr(contest, name)
        if name in (moment, "ends_at") and passed and passed <= at:
            raise Conflict(
                "It has already {verb}, at {passed}. Nothing was changed.", verb=verb, passed=_spelled(passed)
            )
    if moment != "starts_at" and contest.stage is Stage.UPCOMING:
        raise Conflict("It has not started yet. Nothing was changed.")
    rules = contests.rules_of(contest)
    moments: dict[str, object] = {moment: at}
    if moment == "ends_at":  # A problem whose own deadline lay ahead ends now too.
        ahead = (slug for slug, each in rules.terms.items() if each.ends_at and each.ends_at > at)
        moments["terms"] = rules.terms | {
            slug: rules.terms[slug].model_copy(update={"ends_at": None}) for slug in ahead
        }
    if moment == "ends_at" and contest.freezes_at and contest.freezes_at >= at:
        moments["freezes_at"] = None
    change(db, actor, contest, rules.model_copy(update=moments))


def delete(db: Session, actor: User, contest: Contest) -> None:
    require_organizer(actor)
    slug = contest.slug
    contests.remove(db, contest)
    audit.commit(db, actor, "delete contest", slug)


def renew_invitation(db: Session, actor: User, contest: Contest, seen: str | None = None) -> None:
    """Replaces the contest's invitation code. If `seen` is given, refuses when that is no longer the current code."""
    require_organizer(actor)
    contests.lock(db, contest)
    if seen and seen != contest.invitation:
        raise Conflict("That link has been replaced already. The present one is below.")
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
        raise NotFound("There is no announcement {notice_id} in this contest.", notice_id=notice_id)
    audit.commit(db, actor, "retract", f"{notice_id} in {contest.slug}")


def list_teams(
    db: Session, actor: User, contest: Contest, search: str = "", limit: int | None = None, offset: int = 0
) -> list[TeamInfo]:
    require_organizer(actor)
    return [describe_team(team) for team in teams.listed(db, contest, search, limit, offset)]


def disqualify(db: Session, actor: User, contest: Contest, team_id: int, reason: str | None) -> TeamInfo:
    """Disqualifies a team. A `reason` of None lifts the disqualification."""
    require_organizer(actor)
    team = teams.lock(db, contest, team_id)
    if reason is not None and not (reason := reason.strip()):
        raise Invalid("A disqualification needs a reason.")
    if reason != team.disqualified:
        team.disqualified = reason
        subject = f"{team.name} in {contest.slug}" + (f": {reason}" if reason else "")
        audit.commit(db, actor, "disqualify" if reason else "requalify", subject)
    return describe_team(team)


def remove_member(db: Session, actor: User, contest: Contest, user: User, *, keep_out: bool) -> None:
    """Removes a user from the contest, and with `keep_out` bars them from entering again.

    A member of a disqualified team is always kept out, since their uploads would count again in a new team.

    With `keep_out` the user need not be in the contest, so that one who was removed earlier can be kept out too.
    """
    require_organizer(actor)
    contests.lock_unless_final(db, contest)
    if (team := teams.team_of(db, contest, user)) or not keep_out:
        teams.leave(db, contest, user)
    is_kept_out = keep_out or bool(team and team.disqualified)
    if is_kept_out:
        teams.keep_out(db, contest, user)
    action = Phrase("remove and keep out") if is_kept_out else Phrase("remove member")
    audit.commit(db, actor, action, f"{user.name} from {contest.slug}")


def kept_out(db: Session, actor: User, contest: Contest) -> list[str]:
    require_organizer(actor)
    return list(teams.kept_out(db, contest))


def let_in(db: Session, actor: User, contest: Contest, user: User) -> None:
    require_organizer(actor)
    teams.let_in(db, contest, user)
    audit.commit(db, actor, "let back in", f"{user.name} to {contest.slug}")


def reveal(db: Session, actor: User, contest: Contest) -> None:
    require_organizer(actor)
    contests.lock(db, contest)
    if not contest.is_revealed:
        contests.reveal(db, contest)
        audit.commit(db, actor, "reveal", contest.slug)


def closing(db: Session, actor: User, contest: Contest) -> Closing:
    require_organizer(actor)
    return finals.closing(db, contest)


def finalize(db: Session, actor: User, contest: Contest, wake: Callable[[], None], step: Step | None = None) -> Closing:
    """Takes the next step towards final results: queues the leaders' re-measurements, or else makes the results final.

    The new times can bring new leaders, so the first step may be needed more than once. If `step` is given, it is the
    step that the actor expects, and the call is refused when the other one is due.
    """
    require_organizer(actor)
    contests.lock(db, contest)
    if now() < contest.ends_at:
        raise Conflict("The results can be made final once the contest has ended.")
    state = finals.closing(db, contest)
    if state.is_final or state.unjudged or state.held:
        return state
    if state.measuring and step == "final":
        raise Conflict("There are new leaders since you opened this page, and they must be measured again first.")
    if not state.measuring and step == "measure":
        raise Conflict("The leaders have already been measured again. The results are not final yet.")
    if not state.measuring:
        finals.make_final(db, contest)
        audit.commit(db, actor, "finalize", contest.slug)
    elif finals.measure_again(db, contest):
        audit.commit(db, actor, "measure leaders", contest.slug)
        wake()
    return state.model_copy(update={"is_final": contest.is_final})


def reopen(db: Session, actor: User, contest: Contest) -> Closing:
    require_organizer(actor)
    contests.lock(db, contest)
    if contest.is_final:
        finals.reopen(db, contest)
        audit.commit(db, actor, "reopen", contest.slug)
    return finals.closing(db, contest)


def _spelled(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S} UTC"
    return json.dumps(value, ensure_ascii=False, default=to_jsonable_python)


def _since(db: Session, contest: Contest, revision: int) -> list[str]:
    """Returns a sentence for each recent change to the rules since `revision`, saying who changed what."""
    prefix = f"{contest.slug}: "
    count = min(max(contest.revision - revision, 0), _CHANGES_TOLD)
    return [
        Phrase(
            "{user} changed {what}.",
            user=entry.user.name if entry.user else Phrase("The host"),
            what=entry.subject.removeprefix(prefix)[:500],
        )
        for entry in reversed(audit.about(db, _CHANGE, prefix, count))
    ]
