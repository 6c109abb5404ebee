"""The second format. It leaves the log as it is, and changes only what is derived from it."""

import sqlalchemy as sa
from alembic import op

from folkmoot.models import category_key

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _index_tasks_and_submitters()
    _fold_categories()
    _bound_deadlines()
    # The learners' saved states have a new layout. Each is rebuilt from the log when it is first needed.
    op.execute("DELETE FROM folkmoot_snapshots")


def _index_tasks_and_submitters() -> None:
    for column in ("task", "submitter"):
        op.add_column("folkmoot_cases", sa.Column(column, sa.Text))
        given = sa.text(f"{column} IS NOT NULL")
        op.create_index(
            f"folkmoot_cases_by_{column}",
            "folkmoot_cases",
            [column, "number"],
            sqlite_where=given,
            postgresql_where=given,
        )
    op.drop_index("folkmoot_cases_queue", "folkmoot_cases")
    in_review = sa.text("status = 'review'")
    op.create_index(
        "folkmoot_cases_queue",
        "folkmoot_cases",
        ["status", sa.text("urgency DESC"), "number", "category", "task"],
        sqlite_where=in_review,
        postgresql_where=in_review,
    )


def _bound_deadlines() -> None:
    """Add what is needed to recognise a time that was written while the clock was ahead."""
    op.add_column("folkmoot_leases", sa.Column("term", sa.Double, nullable=False, server_default="5"))
    op.add_column("folkmoot_claims", sa.Column("term", sa.Double, nullable=False, server_default="120"))
    # The notice that an answer came too late is kept for a day.
    op.execute("UPDATE folkmoot_claims SET term = 86400 WHERE stage = 'done'")
    op.add_column("folkmoot_rates", sa.Column("booked_at", sa.Double, nullable=False, server_default="0"))
    op.execute("DELETE FROM folkmoot_rates")


def _fold_categories() -> None:
    """Replace each category in the index by the form in which categories are compared."""
    connection = op.get_bind()
    used = connection.scalars(sa.text("SELECT DISTINCT category FROM folkmoot_cases WHERE category <> ''"))
    changed = [{"old": old, "new": category_key(old) or None} for old in used if category_key(old) != old]
    if not changed:
        return
    # One statement changes them all, so that no row is changed twice.
    spellings = op.create_table(
        "folkmoot_spellings", sa.Column("old", sa.Text, primary_key=True), sa.Column("new", sa.Text)
    )
    connection.execute(spellings.insert(), changed)
    cases = sa.table("folkmoot_cases", sa.column("category"))
    op.execute(cases.update().where(cases.c.category == spellings.c.old).values(category=spellings.c.new))
    op.drop_table("folkmoot_spellings")
