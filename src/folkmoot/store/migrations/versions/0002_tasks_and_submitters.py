"""The second format. It leaves the log as it is, and changes only what is derived from it."""

import orjson
import sqlalchemy as sa
from alembic import op

from folkmoot.models import category_key

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _fold_categories()
    _index_cases()
    _bound_deadlines()
    _extend_claims()
    _extend_runs()
    _join_editions()
    _add_measuring()
    _index_answers_and_words()
    _index_rechecks()
    # The learners' saved states have a new layout. Each is rebuilt from the log when it is first needed.
    op.execute("DELETE FROM folkmoot_snapshots")


def _index_cases() -> None:
    op.drop_index("folkmoot_cases_by_category", "folkmoot_cases")
    op.drop_index("folkmoot_cases_queue", "folkmoot_cases")
    # The new name also makes the writes of a process that still runs the earlier release fail. They would
    # leave rows that do not verify.
    op.alter_column("folkmoot_cases", "category", new_column_name="category_key")
    op.add_column("folkmoot_cases", sa.Column("task", sa.Text))
    op.add_column("folkmoot_cases", sa.Column("submitter", sa.Text))
    for column in ("category_key", "task", "submitter"):
        given = sa.text(f"{column} IS NOT NULL")
        op.create_index(
            f"folkmoot_cases_by_{column}",
            "folkmoot_cases",
            [column, "number"],
            sqlite_where=given,
            postgresql_where=given,
        )
    in_review = sa.text("status = 'review'")
    op.create_index(
        "folkmoot_cases_queue",
        "folkmoot_cases",
        ["status", sa.text("urgency DESC"), "number", "category_key", "task"],
        sqlite_where=in_review,
        postgresql_where=in_review,
    )


def _index_answers_and_words() -> None:
    """List who answered each case. The index of words starts empty, since searches fill it."""
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "folkmoot_word_blocks",
        sa.Column("block", number, primary_key=True, autoincrement=False),
        sa.Column("words", sa.LargeBinary, nullable=False),
    )
    answers = op.create_table(
        "folkmoot_answers",
        sa.Column("case_number", number, primary_key=True, autoincrement=False),
        sa.Column("reviewer", sa.Text, primary_key=True),
        sa.Column("seq", number, nullable=False),
    )
    op.create_index("folkmoot_answers_by_reviewer", "folkmoot_answers", ["reviewer", "seq", "case_number"])
    events = sa.table("folkmoot_events", *map(sa.column, ("seq", "case_number", "body")))
    given = sa.select(events).where(events.c.body.contains('"answer":{')).order_by(events.c.seq)
    latest = {
        (case_number, orjson.loads(body)["answer"]["reviewer"]): seq
        for seq, case_number, body in op.get_bind().execute(given)
    }
    rows = [{"case_number": case, "reviewer": name, "seq": seq} for (case, name), seq in latest.items()]
    op.bulk_insert(answers, rows)


def _index_rechecks() -> None:
    """The first format had no samples and no second answers, so this index starts empty."""
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "folkmoot_rechecks",
        sa.Column("seq", number, primary_key=True, autoincrement=False),
        sa.Column("case_number", number, nullable=False),
        sa.Column("sample", sa.Text),
    )
    op.create_index("folkmoot_rechecks_by_sample", "folkmoot_rechecks", ["sample", "seq"])


def _bound_deadlines() -> None:
    """Add what is needed to recognise a time that was written while the clock was ahead."""
    op.add_column("folkmoot_leases", sa.Column("term", sa.Double, nullable=False, server_default="5"))
    op.add_column("folkmoot_claims", sa.Column("term", sa.Double, nullable=False, server_default="120"))
    # The notice that an answer came too late is kept for a day.
    op.execute("UPDATE folkmoot_claims SET term = 86400 WHERE stage = 'done'")
    op.add_column("folkmoot_rates", sa.Column("booked_at", sa.Double, nullable=False, server_default="0"))
    op.execute("DELETE FROM folkmoot_rates")


def _extend_claims() -> None:
    """Remember whether an answer that can still be undone was given blind."""
    op.add_column("folkmoot_claims", sa.Column("blind", sa.Boolean, nullable=False, server_default="0"))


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


def _extend_runs() -> None:
    """Add a run's limit on answers, and what it takes to know a row again after an edit or an erasure."""
    rows = "folkmoot_run_rows"
    op.add_column("folkmoot_runs", sa.Column("reviews", sa.Integer))
    op.drop_index("ix_folkmoot_run_rows_mark", rows)
    op.execute(f"ALTER TABLE {rows} RENAME COLUMN mark TO fingerprint")
    op.create_index("ix_folkmoot_run_rows_fingerprint", rows, ["fingerprint"])
    op.add_column(rows, sa.Column("first_case", sa.Text))
    op.add_column(rows, sa.Column("alias", sa.Text))
    op.add_column(rows, sa.Column("erased_text", sa.BigInteger))
    given = sa.text("first_case IS NOT NULL")
    op.create_index(f"{rows}_by_first_case", rows, ["first_case"], sqlite_where=given, postgresql_where=given)


def _add_measuring() -> None:
    op.create_table(
        "folkmoot_run_goals",
        sa.Column("run", sa.Text, primary_key=True),
        sa.Column("goal", sa.Text, nullable=False),
    )
    op.create_table(
        "folkmoot_run_draws",
        sa.Column("run", sa.Text, primary_key=True),
        sa.Column("round", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("frame", sa.Text, nullable=False),
        sa.Column("chances", sa.Text, nullable=False),
    )


def _join_editions() -> None:
    """Point each of a row's later cases to its first. The first format knew a row by its id or content."""
    connection = op.get_bind()
    names = ("run", "row", "edition", "named", "fingerprint", "first_case")
    rows = sa.table("folkmoot_run_rows", *map(sa.column, names))
    firsts: dict[tuple[object, ...], str] = {}
    later = []
    found = connection.execute(sa.select(rows).order_by(rows.c.edition, rows.c.row))
    for run, row, edition, named, fingerprint, _ in found:
        case_id = f"{run}:{row}" if edition == 1 else f"{run}~{edition}:{row}"
        first = firsts.setdefault((run, named, row if named or fingerprint is None else fingerprint), case_id)
        if first != case_id:
            later.append({"_run": run, "_row": row, "_edition": edition, "first_case": first})
    if later:
        same = [rows.c[name] == sa.bindparam(f"_{name}") for name in names[:3]]
        connection.execute(rows.update().where(*same), later)
