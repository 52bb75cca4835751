"""Reads the *.bench files, and makes their tables.

`=== table NAME [FORMAT]` is followed by SQL. `=== job NAME` is followed by a plan, in which tables are variables,
and by `--- sql` with the same query for the peers. A job may end with `--- output FORMAT`, `--- partition_by COLUMN`
or `--- merge TABLE KEY`.
"""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

COLOURS = "almond azure beige black blue brown coral cream cyan forest gold green grey ivory khaki lemon lime linen \
maroon mint navy olive orange peach pink plum red rose salmon sky snow steel tan violet wheat white"
WORDS = "special requests final deposits regular accounts pending packages express ideas quickly slowly carefully \
bold even silent sleep wake haggle boost above among the of after foxes theodolites pinto beans"

MACROS = f"""
CREATE MACRO rnd(i, salt, n) AS (hash(i::BIGINT * 1000 + salt) % n::UBIGINT)::BIGINT;
CREATE MACRO pick(items, i, salt) AS items[1 + rnd(i, salt, len(items))];
CREATE MACRO money(cents) AS (cents * 0.01)::DECIMAL(15, 2);
CREATE MACRO colour(i, salt) AS pick({COLOURS.split()}, i, salt);
CREATE MACRO word(i, salt) AS pick({WORDS.split()}, i, salt);
CREATE MACRO words(i, salt) AS concat_ws(' ', {", ".join(f"word(i, salt + {100 * n})" for n in range(1, 7))});
"""


@dataclass
class Table:
    name: str
    sql: str
    format: str = "parquet"
    files: int = 1

    def make(self, folder: Path, scale: float) -> Path:
        """DuckDB writes it once, and it is kept. Several files are named by a glob."""
        stamp = hashlib.sha256(f"{MACROS}{self.sql}{scale}".encode()).hexdigest()[:8]
        path = folder / f"{self.name}-{stamp}.{self.format}"
        if not path.exists():
            draft = folder / f"draft.{self.format}"
            with duckdb.connect() as db:
                db.execute(f"SET enable_progress_bar = false; {MACROS}")
                db.execute(f"CREATE MACRO scaled(n) AS greatest(n * {scale}, 4)::BIGINT")
                self.write(db, draft)
            draft.rename(path)
        return path if self.files == 1 else path / f"*.{self.format}"

    def write(self, db: duckdb.DuckDBPyConnection, path: Path) -> None:
        how = "(COMPRESSION zstd)" if self.format == "parquet" else ""
        if self.files == 1:
            db.execute(f"COPY ({self.sql}) TO '{path}' {how}")
            return
        path.mkdir(exist_ok=True)
        db.execute(f"CREATE TABLE whole AS {self.sql}")
        for n in range(self.files):
            db.execute(f"COPY (FROM whole WHERE rowid % {self.files} = {n}) TO '{path}/{n}.{self.format}' {how}")


@dataclass
class Job:
    suite: str
    name: str
    plan: str
    sql: str = ""
    options: dict[str, list[str]] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)


def read_suite(path: Path) -> list[Job]:
    tables: list[Table] = []
    jobs: list[Job] = []
    for entry in re.split(r"^=== ", path.read_text(), flags=re.MULTILINE)[1:]:
        first, *sections = re.split(r"^--- ", entry, flags=re.MULTILINE)
        title, _, body = first.partition("\n")
        kind, name, *rest = title.split()
        if kind == "table":
            tables.append(Table(name, body, *rest))
            continue
        job = Job(path.stem, name, body)
        for section in sections:
            title, _, body = section.partition("\n")
            key, *values = title.split()
            job.options[key] = values
            job.sql += body
        job.tables = [table for table in tables if re.search(rf'(?<!")\b{table.name}\b', job.plan)]
        jobs.append(job)
    return jobs


def suite_jobs() -> list[Job]:
    return [job for path in sorted(Path(__file__).parent.glob("*.bench")) for job in read_suite(path)]
