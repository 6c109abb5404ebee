"""The tables. Their names are prefixed, so that they can share a database with an application's own."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    text,
)

# The newest revision in migrations/versions.
REVISION = "0002"

metadata = MetaData()

# On SQLite only INTEGER makes a primary key the row id, and it holds 64 bits.
_Seq = BigInteger().with_variant(Integer(), "sqlite")

version = Table("folkmoot_version", metadata, Column("version_num", String(32), primary_key=True))

settings = Table(
    "folkmoot_settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# The log, and the only place where whole texts are kept. `codec` says what `body` and `content` hold.
events = Table(
    "folkmoot_events",
    metadata,
    Column("seq", _Seq, primary_key=True, autoincrement=False),
    Column("case_number", _Seq, nullable=False, index=True),
    Column("hash", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("content", Text, nullable=False),
)

# An index over the log. A case's number is the `seq` of its first event, so new rows land at the end.
# `category_key` is the form in which categories are compared.
# `submitter` names the token that sent the case to the service.
cases = Table(
    "folkmoot_cases",
    metadata,
    Column("number", _Seq, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False, unique=True),
    Column("status", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("last_seq", _Seq, nullable=False),
    Column("holder", Text),
    Column("category_key", Text),
    Column("urgency", Integer, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("task", Text),
    Column("submitter", Text),
    Index("folkmoot_cases_by_status", "status", "number"),
)

# These indexes are partial, so a case pays only for the columns in which it has a value.
for _column in cases.c["category_key", "task", "submitter"]:
    Index(
        f"folkmoot_cases_by_{_column.name}",
        _column,
        cases.c.number,
        sqlite_where=_column.is_not(None),
        postgresql_where=_column.is_not(None),
    )

IN_REVIEW = text("status = 'review'")
Index(
    "folkmoot_cases_queue",
    cases.c.status,  # without it, SQLite prefers the index by status and sorts the whole queue
    cases.c.urgency.desc(),
    cases.c.number,
    cases.c.category_key,
    cases.c.task,
    sqlite_where=IN_REVIEW,
    postgresql_where=IN_REVIEW,
)

# The events that drew a case into a `sample`, and with no sample those that hold a second reviewer's answer.
rechecks = Table(
    "folkmoot_rechecks",
    metadata,
    Column("seq", _Seq, primary_key=True, autoincrement=False),
    Column("case_number", _Seq, nullable=False),
    Column("sample", Text),
    Index("folkmoot_rechecks_by_sample", "sample", "seq"),
)

# Who has answered, corrected or rechecked which case. `seq` is that person's latest such event.
answers = Table(
    "folkmoot_answers",
    metadata,
    Column("case_number", _Seq, primary_key=True, autoincrement=False),
    Column("reviewer", Text, primary_key=True),
    Column("seq", _Seq, nullable=False),
    Index("folkmoot_answers_by_reviewer", "reviewer", "seq", "case_number"),
)

# The words of the cases in each block of the log: see `words`. An erasure deletes its block's row.
word_blocks = Table(
    "folkmoot_word_blocks",
    metadata,
    Column("block", _Seq, primary_key=True, autoincrement=False),
    Column("words", LargeBinary, nullable=False),
)

# One row for each process that holds pending cases: a heartbeat renews all of its leases at once.
# Here and in `claims`, `term` is the number of seconds that `until` was set ahead. See `clock`.
leases = Table(
    "folkmoot_leases",
    metadata,
    Column("holder", Text, primary_key=True),
    Column("until", Double, nullable=False),
    Column("term", Double, nullable=False, server_default="5"),
)

# On PostgreSQL, the last transaction of each process: it tells whether a commit that got no answer was made.
receipts = Table(
    "folkmoot_receipts",
    metadata,
    Column("writer", Text, primary_key=True),
    Column("number", BigInteger, nullable=False),
    Column("at", Double, nullable=False),
)

# On PostgreSQL, the time until which each provider's calls are booked, and when the last booking was made.
rates = Table(
    "folkmoot_rates",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("free_at", Double, nullable=False),
    Column("booked_at", Double, nullable=False, server_default="0"),
)

snapshots = Table(
    "folkmoot_snapshots",
    metadata,
    Column("key", Text, primary_key=True),
    Column("seq", _Seq, nullable=False),
    Column("state", LargeBinary, nullable=False),
)

tokens = Table(
    "folkmoot_tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
)

# Browser sessions and unused sign-in links. `token` is the digest of the token that each stands for.
sessions = Table(
    "folkmoot_sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("token", Text, nullable=False),
    Column("until", Double, nullable=False),
)

# `decision` and `note` hold an answer while it can be undone, so an erasure deletes the case's row.
claims = Table(
    "folkmoot_claims",
    metadata,
    Column("case_id", Text, primary_key=True),
    Column("reviewer", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("until", Double, nullable=False),
    Column("decision", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("term", Double, nullable=False, server_default="120"),
    Column("blind", Boolean, nullable=False, server_default="0"),
)

# Amounts are in billionths of a dollar. `reserved` is set aside for calls in flight.
runs = Table(
    "folkmoot_runs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("cap", BigInteger),
    Column("spent", BigInteger, nullable=False),
    Column("reserved", BigInteger, nullable=False),
    Column("reviews", Integer),
)

# What a measuring run is to measure, as JSON.
run_goals = Table(
    "folkmoot_run_goals",
    metadata,
    Column("run", Text, primary_key=True),
    Column("goal", Text, nullable=False),
)

# The rounds that a measuring run has drawn. `draws.Draw` says what the two JSON columns hold.
run_draws = Table(
    "folkmoot_run_draws",
    metadata,
    Column("run", Text, primary_key=True),
    Column("round", Integer, primary_key=True, autoincrement=False),
    Column("frame", Text, nullable=False),
    Column("chances", Text, nullable=False),
)

# Which cases a run's rows have. `runs.Entry` says what the columns hold.
run_rows = Table(
    "folkmoot_run_rows",
    metadata,
    Column("run", Text, primary_key=True),
    Column("row", Text, primary_key=True),
    Column("edition", Integer, primary_key=True, autoincrement=False),
    Column("named", Boolean, nullable=False),
    Column("content", BigInteger),
    Column("fingerprint", BigInteger, index=True),
    Column("panel", Text, nullable=False),
    Column("first_case", Text),
    Column("alias", Text),
    Column("erased_text", BigInteger),
)

Index(
    "folkmoot_run_rows_by_first_case",
    run_rows.c.first_case,
    sqlite_where=run_rows.c.first_case.is_not(None),
    postgresql_where=run_rows.c.first_case.is_not(None),
)

# How far into the log each handler or webhook has read, and the cases that it is still owed. See `outbox`.
destinations = Table(
    "folkmoot_destinations",
    metadata,
    Column("name", Text, primary_key=True),
    Column("seq", _Seq, nullable=False),
    Column("holder", Text),
)

deliveries = Table(
    "folkmoot_deliveries",
    metadata,
    Column("destination", Text, primary_key=True),
    Column("case_id", Text, primary_key=True),
    Column("seq", _Seq, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due", Double, nullable=False),
    Column("error", Text, nullable=False),
    Index("folkmoot_deliveries_due", "destination", "due", "seq"),
)
