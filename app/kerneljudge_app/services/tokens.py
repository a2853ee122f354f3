"""Making, listing and revoking API tokens."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contract.service import Role, TokenInfo
from kerneljudge_app.store import audit, names, users
from kerneljudge_app.store.models import Token, User
from kerneljudge_app.store.refusals import Conflict, Forbidden, Invalid, NotFound

MAX_LABEL_LENGTH = 100
_MAX_TOKENS = 100


def create(db: Session, actor: User, label: str) -> TokenInfo:
    made = issue(db, actor, label)
    db.commit()
    return made


def issue(db: Session, user: User, label: str, *, is_for_url: bool = False) -> TokenInfo:
    """Makes a token, and leaves the commit to the caller.

    Changing the user's password revokes the token, since a stolen password may be how it was made.
    """
    label = names.tidy(label)
    if len(label) > MAX_LABEL_LENGTH or not label.isprintable():
        raise Invalid(
            "A token's label has at most {max_label_length} characters, all of which can be seen.",
            max_label_length=MAX_LABEL_LENGTH,
        )
    if len(users.tokens(db, user)) >= _MAX_TOKENS:
        raise Conflict("You have {max_tokens} tokens, which is the limit. Revoke one.", max_tokens=_MAX_TOKENS)
    secret = users.issue_token(db, user, label, by_password=user.password_hash is not None, is_for_url=is_for_url)
    stored = db.scalars(select(Token).filter_by(digest=users.digest(secret, is_for_url=is_for_url))).one()
    return _describe(stored).model_copy(update={"token": secret})


def listed(db: Session, actor: User, owner: User) -> list[TokenInfo]:
    _require_self_or_admin(actor, owner)
    return [_describe(token) for token in users.tokens(db, owner)]


def revoke(db: Session, actor: User, token_id: int, ending: str | None = None) -> TokenInfo:
    """Revokes a token. If `ending` is given it must match, since SQLite may reuse a revoked token's id."""
    if (token := db.get(Token, token_id)) is None:
        raise NotFound("There is no token {token_id}. It may have been revoked already.", token_id=token_id)
    _require_self_or_admin(actor, token.user)
    if ending and ending != token.ending:
        raise Conflict("That token has been revoked already.")
    described = _describe(token)
    db.delete(token)
    audit.commit(db, actor, "revoke token", f"{token_id} of {described.user}")
    return described


def _require_self_or_admin(actor: User, owner: User) -> None:
    if actor.id != owner.id and actor.role is not Role.ADMIN:
        raise Forbidden("Another user's tokens are for admins.")


def _describe(token: Token) -> TokenInfo:
    return TokenInfo(
        id=token.id,
        user=token.user.name,
        ending=token.ending,
        label=token.label,
        created_at=token.created_at,
        last_used_at=token.last_used_at,
    )
