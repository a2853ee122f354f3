"""A contest's terms, cap, audience, rubric and roster; a proposal's marks; outside identities."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

_RUBRIC = {"Ground-truth generator": 2.0, "Time": 5.0, "Throughput": 4.0, "Bandwidth": 3.0}


def upgrade() -> None:
    _add_rules()
    _add_marks()
    _add_sign_in()


def _add_rules() -> None:
    op.add_column("contest_problems", sa.Column("ends_at", sa.DateTime(timezone=True)))
    op.add_column("contest_problems", sa.Column("worth", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("contests", sa.Column("max_ranked_uploads", sa.Integer()))
    op.add_column("contests", sa.Column("standings_for", sa.String(32), nullable=False, server_default="everyone"))
    op.add_column("contests", sa.Column("rubric", sa.JSON(), nullable=False, server_default="{}"))
    op.execute(sa.table("contests", sa.column("rubric", sa.JSON())).update().values(rubric=_RUBRIC))
    _create(
        "excess_uploads",
        {"team_id": "teams", "submission_id": "submissions"},
        unique=[("submission_id", "team_id")],
        indexed=["team_id"],
    )
    _create(
        "roster_entries",
        {"contest_id": "contests", "user_id": "users"},
        *_texts("roster_id", "full_name", "team"),
        sa.Column("email", sa.Text()),
        unique=[("contest_id", "roster_id"), ("user_id", "contest_id")],
        indexed=["email"],
        optional="user_id",
    )


def _add_marks() -> None:
    op.add_column("proposals", sa.Column("operations", sa.Text()))
    op.add_column("proposals", sa.Column("counts", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("proposals", sa.Column("rubric", sa.JSON(), nullable=False, server_default="{}"))
    for name in ("rubric_points", "prompt_bonus"):
        op.add_column("proposals", sa.Column(name, sa.Double(), nullable=False, server_default="0"))
    op.add_column("proposals", sa.Column("revision", sa.Integer(), nullable=False, server_default="0"))
    op.create_index("ix_proposals_operations", "proposals", ["operations"])
    op.execute(
        """
        UPDATE proposals SET counts = EXISTS (
            SELECT 1 FROM contest_problems p
            WHERE p.contest_id = proposals.contest_id AND p.problem_id = proposals.problem_id
        )
        """
    )


def _add_sign_in() -> None:
    _create(
        "identities",
        {"user_id": "users"},
        *_texts("issuer", "subject", "handle"),
        sa.Column("email", sa.Text()),
        sa.Column("by_password", sa.Boolean(), nullable=False),
        unique=[("issuer", "subject")],
        indexed=["email", "user_id"],
    )
    profile = sa.Column("profile", sa.JSON(), nullable=False)
    _create("pending_identities", {}, *_texts("digest"), profile, unique=[("digest",)], indexed=[])
    _create(
        "cli_logins",
        {"user_id": "users"},
        *_texts("digest", "code", "label"),
        unique=[("code",), ("digest",)],
        indexed=[],
        optional="user_id",
    )


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text(), nullable=False) for name in names]


def _create(
    name: str,
    links: dict[str, str],
    *columns: sa.schema.SchemaItem,
    unique: list[tuple[str, ...]],
    indexed: list[str],
    optional: str = "",
) -> None:
    """`links` gives the table that each of these columns refers to."""
    op.create_table(
        name,
        sa.Column("id", sa.Integer(), nullable=False),
        *(sa.Column(column, sa.Integer(), nullable=column == optional) for column in links),
        *columns,
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        *(
            sa.ForeignKeyConstraint([column], [f"{table}.id"], name=f"fk_{name}_{column}", ondelete="CASCADE")
            for column, table in links.items()
        ),
        sa.PrimaryKeyConstraint("id", name=f"pk_{name}"),
        *(sa.UniqueConstraint(*each, name=f"uq_{name}_{'_'.join(each)}") for each in unique),
    )
    for column in indexed:
        op.create_index(f"ix_{name}_{column}", name, [column])
