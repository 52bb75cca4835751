"""Jobs on a real scheduler with three workers give what they give here."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import BINARY, ROOT, files, lines, refused, save, spillway, wait_until, write
from local_cluster import LocalCluster

import spillway as sw

sys.path.append(str(ROOT / "tests/peers"))
from differential import PLANS_PER_TABLES, check_same, comparable
from random_plans import random_plan
from random_tables import random_tables

RANDOM_PLANS = int(os.environ.get("SPILLWAY_CLUSTER_PLANS", 25))
TABLES = {
    "visits": """SELECT i AS id, TIMESTAMP '2026-05-01' + to_seconds(i) AS at, (hash(i, 1) % 40000)::BIGINT AS member,
                 md5((hash(i, 2) % 60000)::TEXT) AS token, 'r' || hash(i, 3) % 7 AS region,
                 nullif(hash(i, 4) % 9, 0)::BIGINT AS items, hash(i, 5) % 4000 / 4 AS paid FROM range(120000) t(i)""",
    "members": """SELECT i AS member, md5(i::TEXT) AS mail, 'tier' || i % 30 AS tier FROM range(50000) t(i)
                  WHERE i % 11 > 0""",
    "rates": """SELECT TIMESTAMP '2026-05-01' + to_seconds(i * 50) AS at, 'r' || i % 7 AS region, i / 8 AS rate
                FROM range(2000) t(i)""",
}
ON_MEMBER = '[("member", "member")]'
ORDERED = {
    "unique": 'visits.unique(["token"])',
    "unique last": 'visits.unique(["member"], keep="last")',
    "sort by numbers": 'visits.sort(["member", "at"], descending=[True, False])',
    "sort by text": 'visits.select(["region", "token", "paid"]).sort(["region", "token"])',
    "stable sort": 'visits.sort("items")',
    "join, aggregate and sort": f"""visits.inner_join(members, {ON_MEMBER}).group_by(["tier", "mail"])
        .agg([(col("paid") * col("items")).sum().alias("total"), col("at").max()]).sort(["tier", "at"])""",
    "as-of join": 'visits.join_asof(rates, ("at", "at"), by=[("region", "region")])',
    "top": 'visits.top_k(500, ["paid", "id"])',
    "filter text": 'text.filter(col("items") > 3).with_columns((col("paid") * col("items")).alias("total"))',
    "window": 'visits.with_columns(col("items").cum_sum().over("region").alias("so_far"))',
    "tail": 'concat([visits, visits.filter(col("items") == 1)]).tail(20000)',
    "no rows": 'visits.filter(col("paid") < 0).select([col("paid").sum(), col("id").count()])',
    "pivot": 'visits.pivot("region", "items", "paid", agg="sum")',
}
UNORDERED = {
    "many groups": 'visits.group_by(["member", "region"]).agg([col("paid").sum(), col("items").count()])',
    "text groups": 'visits.group_by("token").agg([col("at").min(), col("paid").mean()])',
    "few groups": 'visits.filter(col("items") > 2).group_by("region").agg([col("items").sum(), col("paid").mean()])',
    "first and last": 'visits.group_by("member").agg([col("token").first(), col("id").last()])',
    "distinct": 'visits.group_by("region").agg([col("member").n_unique(), col("token").n_unique()])',
    "bars": 'visits.group_by_bar("at", "1m").agg([(col("paid").sum() / col("items").sum()).alias("each")])',
    "left join": f"visits.left_join(members, {ON_MEMBER})",
    "anti join": f"members.anti_join(visits, {ON_MEMBER})",
    "broadcast": 'visits.left_join(rates, [("at", "at")])',
}


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch, LocalCluster(3) as running:
        patch.setenv("SPILLWAY_PYTHON", sys.executable)
        yield running


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    for name, query in TABLES.items():
        duckdb.sql(f"COPY ({query}) TO '{folder}/{name}.parquet' (ROW_GROUP_SIZE 10000)")
    duckdb.sql(f"COPY ({TABLES['visits']}) TO '{folder}/text.csv'")
    return "".join(f'{path.stem} = scan("{path}")\n' for path in folder.iterdir())


def frame(plan):
    return sw.LazyFrame.deserialize(plan)


def in_order(rows):
    table = pa.table(rows)
    return table.sort_by([(name, "ascending") for name in table.column_names])


def drafts():
    return list(Path().rglob(".spillway-draft-*"))


def slow_plan(sources):
    """Its first stage takes many minutes."""
    return sources + 'visits.cross_join(members).filter(col("token") < col("mail")).group_by("tier").agg(len())'


def busy_workers(cluster):
    counts = cluster.client.run(lambda dask_worker: dask_worker.state.executing_count)
    return sum(counts.values())


@pytest.mark.parametrize("name", [*ORDERED, *UNORDERED])
def test_a_query_gives_the_local_answer(cluster, sources, name):
    plan = frame(sources + (ORDERED | UNORDERED)[name])
    arranged = pa.table if name in ORDERED else in_order
    expected = arranged(plan.collect())
    assert arranged(plan.collect_distributed(cluster.client, threads=1 + len(name) % 2, memory="40MiB")) == expected
    assert not drafts()


def test_random_plans_give_the_local_answer(cluster, monkeypatch):
    for tables_seed, seeds in groupby(range(RANDOM_PLANS), lambda seed: seed // PLANS_PER_TABLES):
        tables, folder = random_tables(tables_seed), Path(str(tables_seed))
        folder.mkdir()
        for table in tables:
            table.write(folder)
        for seed in seeds:
            made = random_plan(seed, tables)
            plan = sw.LazyFrame.deserialize(made.plan, folder)
            expected = comparable(pa.table(plan.collect()), made)
            # Forced to spill, even the smallest input is split.
            monkeypatch.setenv("SPILLWAY_DEBUG", "force-spill" + ",no-optimizer" * (seed % 5 == 0))
            try:
                found = plan.collect_distributed(cluster.client, threads=1 + seed % 2)
                check_same(comparable(pa.table(found), made), expected, made)
            except Exception as error:
                pytest.fail(f"seed {seed}: {error}\n{made.plan}")
            monkeypatch.delenv("SPILLWAY_DEBUG")


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.jsonl", "t.swt"])
def test_each_format_is_read_in_parts(cluster, sources, name):
    notes = 'concat_str([col("token"), lit("\\"\\n1,"), col("region")]).alias("note")'
    frame(sources + f'visits.select(["id", {notes}])').write(name, spill_compression="zstd")
    plan = sw.scan(name).sort("note")
    found = plan.collect_distributed(cluster.client, memory="32MiB", spill_compression="zstd", spill_dir=".")
    assert pa.table(found) == pa.table(plan.collect())


def test_watch_runs_on_workers(cluster, sources):
    plan = frame(sources + ORDERED["top"])
    assert pa.table(sw.jupyter.watch(plan, workers=cluster.client)) == pa.table(plan.collect())


def test_explain_shows_stages_and_reasons(cluster, sources):
    def explained(name):
        return frame(sources + (ORDERED | UNORDERED)[name]).explain(workers=cluster.client)

    assert "STAGE 1: 3 tasks; sends partial aggregates by hash, in 3 buckets" in explained("many groups")
    assert "sends rows by range" in explained("stable sort")
    assert explained("left join").count("rows by hash") == 2
    assert explained("broadcast").count("STAGE") == 1
    assert "on one worker, because an as-of join" in explained("as-of join")
    assert "on one worker, because the columns of a pivot" in explained("pivot")


def test_collect_on_one_worker_and_progress(cluster, sources):
    plan, ctx = frame(sources + ORDERED["unique"]), sw.QueryCtx()
    expected = pa.table(plan.collect())
    assert pa.table(plan.collect_on(next(iter(cluster.client.nthreads())))) == expected
    assert pa.table(plan.collect_distributed(cluster.address, ctx)) == expected
    assert ctx.progress().done > 0.9 * ctx.progress().total > 0
    assert ctx.progress().rows == expected.num_rows


def test_rows_of_this_process_stay_here(cluster):
    plan = sw.DataFrame({"a": [2, 1]}).lazy().sort("a")
    assert plan.collect_distributed(cluster.client).to_dict() == {"a": [1, 2]}
    assert "in this process, because" in plan.explain(workers=cluster.client)


@pytest.mark.parametrize("out", ["out.csv", "out.swt"])
def test_a_type_that_widens_late(cluster, out):
    write("t.csv", "a,b\n" + "1,some text\n" * 400_000 + "0.5,x\n" + "1,some text\n" * 100_000)
    plan = frame('scan("t.csv", file_column="from")')
    plan.write(out, workers=cluster.client)
    assert pa.table(sw.scan(out).collect()) == pa.table(plan.collect())


@pytest.mark.parametrize(
    ("out", "settings"),
    [
        ("out.swt", {}),
        ("out.swt", {"mode": "append"}),
        ("out.swt", {"mode": "append", "keep_last": 1000}),
        ("out.swt", {"mode": "merge", "key": "id"}),
        ("out.swt", {"mode": "replace_partitions", "partition_by": ["region", "items"]}),
        ("out.parquet", {"mode": "replace", "partition_by": ["region", "items"]}),
        ("out.csv.gz", {"mode": "replace_partitions", "partition_by": "region"}),
        ("out.parquet", {}),
        ("out.csv.zst", {}),
        ("out.jsonl", {}),
        ("out.parquet", {"unique": "id"}),
    ],
)
def test_outputs_are_those_of_a_local_run(cluster, sources, out, settings):
    for least in (0, 900):
        plan = frame(sources + f'visits.filter(col("paid") >= {least}).sort("member")')
        rows = plan.write(f"here/{out}", **settings)
        assert plan.write(f"there/{out}", workers=cluster.client, **settings) == rows
        assert pa.table(sw.scan(f"there/{out}").collect()) == pa.table(sw.scan(f"here/{out}").collect())
    if out != "out.swt":
        assert [name.replace("there", "here") for name in files("there")] == files("here")
    assert not drafts()


@pytest.mark.parametrize("check", [{"not_null": "items"}, {"min_rows": 120001}, {"require": 'col("id") < 119999'}])
def test_a_failed_check_publishes_nothing(cluster, sources, check):
    with pytest.raises(sw.DataError, match=next(iter(check))):
        frame(sources + "visits").write("out.swt", workers=cluster.client, **check)
    assert not Path("out.swt").exists()


@pytest.mark.parametrize("condition", [">= 0", "< 0"])
def test_a_wide_parquet_file_from_pieces(cluster, sources, condition):
    columns = ", ".join(f'(col("member") * {n}).alias("c{n}")' for n in range(40))
    plan = frame(sources + f'visits.filter(col("id") {condition}).with_columns([{columns}])')
    plan.write("out.parquet", workers=cluster.client, memory="32MiB")
    assert pyarrow.parquet.read_table("out.parquet").equals(pa.table(plan.collect()))


def test_a_job_file_and_its_backfill(cluster):
    for day in range(1, 5):
        write(f"in/{day}.csv", f"day,n\n{day},1\n{day},{day}\n")
    write("job.plan", 'scan("in/${day}.csv").group_by("day").agg(col("n").sum())')
    write(
        "job.ini",
        "[job]\nplan = job.plan\nsummary = summary.json\n[params]\nday = 1\n"
        f"[output]\npath = out.swt\npartition_by = day\n[cluster]\nscheduler = {cluster.address}\nshuffle_dir = tmp\n",
    )
    spillway("run", "job.ini")
    assert json.loads(Path("summary.json").read_text())["rows"] == 1
    assert "ran 3 values, skipped 1" in spillway("backfill", "job.ini", "--over", "day=1..4").err
    assert lines('scan("out.swt")') == ["day,n", "1,2", "2,3", "3,4", "4,5"]
    assert not os.listdir("tmp")
    assert lines('scan("in/2.csv")', "--scheduler", cluster.address) == ["day,n", "2,1", "2,2"]


def test_paths_that_workers_know_by_other_names(cluster):
    write("here/t.csv", "a\n1\n")
    os.symlink("here", "there")
    plan, here = frame('scan("here/t.csv", file_column="from")'), Path("here").resolve()
    found = plan.collect_distributed(cluster.client, path_map=f"{here}={here.parent}/there")
    assert found.to_dict() == {"a": [1], "from": ["here/t.csv"]}
    with pytest.raises(FileNotFoundError, match=r"worker tcp://.*/nowhere/t\.csv"):
        plan.collect_distributed(cluster.client, path_map=f"{here}={here.parent}/nowhere")
    with pytest.raises(OSError, match=r"worker tcp://.*cannot see the shuffle directory, .*/nowhere"):
        plan.collect_distributed(cluster.client, shuffle_dir="here", path_map=f"{here}={here.parent}/nowhere")


def test_an_unreachable_scheduler(cluster):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        refused('frame({"a": [1]})', 74, "cannot reach the Dask scheduler", address, flags=("--scheduler", address))


def test_a_worker_of_another_version(cluster):
    def pretend(version):
        sw.__version__ = version

    worker = next(iter(cluster.client.nthreads()))
    cluster.client.run(pretend, "0.0.1", workers=[worker])
    try:
        with pytest.raises(sw.SchemaError, match=f"worker {worker} has Spillway 0.0.1"):
            sw.frame({"a": [1]}).collect_distributed(cluster.client)
    finally:
        cluster.client.run(pretend, sw.__version__, workers=[worker])


def test_a_cancel_reaches_all_workers(cluster, sources):
    ctx = sw.QueryCtx()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(frame(slow_plan(sources)).collect_distributed, cluster.client, ctx)
        try:
            wait_until(lambda: busy_workers(cluster) == 3)
        finally:
            ctx.cancel()
        assert isinstance(running.exception(), sw.CancelledError)
    cancelled = time.monotonic()
    wait_until(lambda: not busy_workers(cluster))
    assert time.monotonic() - cancelled < 5
    assert not drafts()


def test_a_killed_client_publishes_nothing(cluster, sources):
    flags = ("--scheduler", cluster.address, "--shuffle-dir", "shuffle")
    with subprocess.Popen([BINARY, "run", "-e", slow_plan(sources), "-o", "out.swt", *flags]) as client:
        try:
            wait_until(lambda: busy_workers(cluster) == 3)
        finally:
            client.kill()
    wait_until(lambda: not busy_workers(cluster))
    assert drafts()
    assert not Path("out.swt").exists()
    save('frame({"a": [1]})', "out.swt", *flags)
    assert not drafts()


def test_a_worker_killed_in_mid_shuffle(cluster, sources):
    def die_in_stage_two(dask_worker):
        """After the work, and before the scheduler hears of it, so that the task runs twice."""
        from spillway import _native

        real = _native.lib.sw_query_task

        def task(query, order, part):
            code = real(query, order, part)
            if order.endswith(b"/2.order"):
                os.kill(os.getpid(), signal.SIGKILL)
            return code

        _native.lib.sw_query_task = task

    before = set(cluster.client.nthreads())
    victim = cluster.start_worker()
    cluster.client.wait_for_workers(4, timeout=60)
    cluster.client.run(die_in_stage_two, workers=list(set(cluster.client.nthreads()) - before))
    plan = frame(sources + ORDERED["unique"])
    plan.write("out.swt", workers=cluster.client)
    assert victim.wait(10) == -signal.SIGKILL
    assert pa.table(sw.scan("out.swt").collect()) == pa.table(plan.collect())
