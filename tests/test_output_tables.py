"""Native tables: append, keep_last, merge, schema changes, compaction, readers and damage."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import ROOT, bounded, lines, save, spillway, write
from output_helpers import data_files, frame, rows, snapshot, start


def append(plan, *flags, **how):
    return save(plan, "t.swt", "--mode", "append", *flags, **how)


def merge(plan, *flags, **how):
    return save(plan, "t.swt", "--mode", "merge", "--key", "k", *flags, **how)


def numbers(name, values):
    write(name, "k,v\n" + "".join(f"{k},{k}\n" for k in values))
    return f'scan("{name}")'


def test_appends_keep_their_order_and_are_compacted():
    for n in range(40):
        append(frame(n=[2 * n, 2 * n + 1]))
    assert rows("t.swt") == [str(n) for n in range(80)]
    assert len(data_files("t.swt")) < 10
    spillway("verify", "t.swt")


def test_a_small_append_leaves_a_large_file_alone():
    random.seed(1)
    append(numbers("big.csv", random.sample(range(10**9), 50_000)))
    (large,) = data_files("t.swt")
    for n in range(20):
        append(frame(k=[n], v=[n]))
    assert large in data_files("t.swt") and len(rows("t.swt")) == 50_020


def test_parallel_appends_lose_nothing():
    writers = [start(frame(n=[n]), "t.swt", "--mode", "append") for n in range(16)]
    assert [writer.wait(60) for writer in writers] == [0] * 16
    assert rows("t.swt", '.sort("n")') == [str(n) for n in range(16)]


def test_an_append_takes_the_partitions_of_the_table():
    append(frame(p=["b", "a"], n=[1, 2]), "--partition-by", "p")
    append(frame(n=[3], p=["a"]))
    assert lines('scan("t.swt").filter(col("p") == "a")') == ["p,n", "a,2", "a,3"]
    assert "partitioned by p" in append(frame(p=["a"], n=[4]), "--partition-by", "n", code=78).err


def test_an_append_ends_a_sort_order():
    save(frame(n=[3, 2]) + '.xasc("n")', "t.swt")
    assert len(lines('scan("t.swt").flag()')) > 1
    sorted_flags = lines('scan("t.swt").flag()')
    append(frame(n=[1]))
    assert lines('scan("t.swt").flag()') != sorted_flags
    assert rows("t.swt", '.sort("n")') == ["1", "2", "3"]


def test_keep_last():
    append(frame(n=[1, 2, 3, 4]), "--keep-last", "3")
    assert rows("t.swt") == ["2", "3", "4"]
    append(frame(n=[5]), "--keep-last", "3")
    assert rows("t.swt") == ["3", "4", "5"]
    append(frame(n=[6, 7]), "--keep-last", "0", "--summary", "s.json")
    assert lines('scan("t.swt")') == ["n"] and data_files("t.swt") == []
    assert '"rows": 2' in Path("s.json").read_text()


def test_keep_last_on_a_large_file():
    append(numbers("big.csv", range(200_000)))
    append(frame(k=[200_000], v=[0]), "--keep-last", "150000")
    assert rows("t.swt", '.select("k")') == [str(k) for k in range(50_001, 200_001)]


def test_keep_last_goes_by_age_across_partitions():
    flags = ("--partition-by", "p", "--keep-last", "2")
    append(frame(p=["c", "b", "a"], n=[1, 2, 3]), *flags)
    assert rows("t.swt", '.sort("n")') == ["b,2", "a,3"]
    append(frame(p=["z"], n=[4]), *flags)
    append(frame(p=["a"], n=[5]), *flags)
    assert rows("t.swt") == ["z,4", "a,5"]


def test_merge_keeps_the_last_row_of_each_key():
    append(frame(k=[1, 2, 2, None], v=[1, 2, 3, 4]))
    merge(frame(k=[1, 5, 5], v=[5, 6, 7]))
    assert rows("t.swt") == ["2,3", ",4", "1,5", "5,7"]
    merge(frame(k=[None, 2], v=[8, 9]))
    assert rows("t.swt") == ["1,5", "5,7", ",8", "2,9"]


def test_merge_with_order_by_and_delete_when():
    flags = ("--order-by", "at", "--delete-when", 'col("op") == "D"')
    merge(frame(k=[1, 2, 3, 4], at=[5, 5, 5, 5], op=["I", "I", "I", None]), *flags)
    merge(frame(k=[1, 2, 3, 4, 6, 6], at=[4, 5, 6, None, 9, 8], op=["D", "U", "D", "U", "D", "I"]), *flags)
    assert rows("t.swt") == ["1,5,I", "4,5,", "2,5,U"]


def test_merge_moves_a_key_between_partitions():
    merge(frame(k=[1, 2, 1], p=["z", "z", "a"]), "--partition-by", "p")
    merge(frame(k=[2], p=["b"]))
    assert rows("t.swt") == ["1,a", "2,b"]


def test_merge_writes_only_the_files_that_hold_a_match():
    for part in range(3):
        merge(numbers("in.csv", range(part * 100, part * 100 + 100)))
    first, second, third = data_files("t.swt")
    merge(frame(k=[150], v=[-1]))
    assert {first, third} < set(data_files("t.swt")) and second not in data_files("t.swt")
    assert rows("t.swt", '.select([len(), col("v").min()])') == ["300,-1"]


def test_merge_by_another_key_looks_at_stored_rows_again():
    merge(frame(k=[1, 2], v=[7, 7]))
    save(frame(k=[3], v=[8]), "t.swt", "--mode", "merge", "--key", "v")
    assert rows("t.swt") == ["2,7", "3,8"]


@pytest.mark.parametrize("seed", range(4))
def test_random_merges_agree_with_a_dict(seed):
    random.seed(seed)
    ordered, partitioned = seed & 1, seed & 2
    flags = ["--delete-when", 'col("v") % 5 == 0']
    flags += ["--order-by", "at"] * bool(ordered) + ["--partition-by", "p"] * bool(partitioned)
    table = {}
    for turn in range(12):
        batch = [
            (random.randrange(60), random.randrange(3), random.randrange(4), 100 * turn + i)
            for i in range(random.randrange(1, 30))
        ]
        columns = {name: [row[at] for row in batch] for at, name in enumerate(("k", "p", "at", "v"))}
        merge(frame(**columns), *flags, env=None if turn % 3 else {"SPILLWAY_DEBUG": "force-spill"})
        for row in batch:
            if not ordered or row[0] not in table or row[2] >= table[row[0]][2]:
                table[row[0]] = row
        table = {k: row for k, row in table.items() if row[3] % 5}
    assert rows("t.swt", '.sort("k")') == [",".join(map(str, table[k])) for k in sorted(table)]


def test_a_large_merge_stays_within_the_least_memory():
    flags = ("--mode", "merge", "--key", "k")
    write("a.csv", "k,v\n" + "".join(f"key-{k},1\n" for k in range(600_000)))
    write("b.csv", "k,v\n" + "".join(f"key-{k},2\n" for k in range(0, 900_000, 3)))
    bounded('scan("a.csv")', "t.swt", 32, *flags)
    bounded('scan("b.csv")', "t.swt", 32, *flags)
    assert rows("t.swt", '.select([len(), col("v").sum()])') == ["700000,1000000"]


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        (frame(k=["x"], v=[1.5]), '"k" is int in t.swt, and str'),
        (frame(k=[1.5], v=[1.5]), "schema_change = extend"),
        (frame(k=[1]), 'has the column "v"'),
        (frame(k=[1], v=[1.5], w=[1]), 'has the column "w"'),
        (frame(k=[1], v=[2**53 + 1]), "9007199254740993"),
    ],
)
def test_rows_that_do_not_match_the_table(plan, words):
    append(frame(k=[1], v=[0.5]))
    before = snapshot("t.swt")
    assert words in append(plan, code=78).err
    assert snapshot("t.swt") == before


def test_rows_are_matched_by_name_and_cast_without_loss():
    append(frame(k=[1], v=[0.5], later=[None]))
    append(frame(later=["x"], v=[2], k=[2]) + '.with_columns(col("k").cast("int8"))')
    assert lines('scan("t.swt")') == ["k,v,later", "1,0.5,", "2,2.0,x"]


def test_extend_adds_fills_and_widens():
    append(frame(p=[1], v=[1], old=["x"]), "--partition-by", "p")
    append(frame(p=[1.5], v=[2.5], new=[True]), "--schema-change", "extend")
    assert lines('scan("t.swt")') == ["p,v,old,new", "1.0,1.0,x,", "1.5,2.5,,true"]
    assert rows("t.swt", '.filter(col("p") == 1.0).select("old")') == ["x"]


def test_extend_refuses_to_round_stored_values():
    append(frame(v=[2**53 + 1]))
    assert "9007199254740993" in append(frame(v=[0.5]), "--schema-change", "extend", code=78).err
    assert rows("t.swt") == ["9007199254740993"]


def test_a_backfill_value_replaces_the_rows_that_it_appended():
    days = range(1, 21)
    for day in days:
        write(f"in/{day}.csv", f"day,n\n{day},1\n{day},2\n")
    write("p.plan", 'scan("in/${day}.csv")')
    write("j.ini", "[job]\nplan = p.plan\n[output]\npath = t.swt\nmode = append\n")
    append(frame(day=[7], n=[0]))
    spillway("backfill", "j.ini", "--over", "day=1..20", "--jobs", "2")
    assert len(data_files("t.swt")) < 10
    write("in/7.csv", "day,n\n7,30\n")
    spillway("backfill", "j.ini", "--over", "day=1..20")
    others = [f"{day},{n}" for day in days if day != 7 for n in (1, 2)]
    assert sorted(rows("t.swt")) == sorted(["7,0", "7,30", *others])


def test_a_reader_finishes_on_its_version_and_then_its_files_go():
    write("in.csv", "p,n\n" + "".join(f"{n % 40},{n}\n" for n in range(400_000)))
    save('scan("in.csv")', "t.swt", "--partition-by", "p", "--mode", "replace")
    reader = start('scan("t.swt")', "-", "--memory", "32MiB", "--threads", "1", stdout=subprocess.PIPE)
    assert reader.stdout.readline() == b"p,n\n"
    for n in range(2):
        save(frame(n=[n]), "t.swt")
    assert rows("t.swt") == ["1"] and len(data_files("t.swt")) > 40
    assert len(reader.stdout.readlines()) == 400_000 and reader.wait(30) == 0
    assert len(data_files("t.swt")) == 1


def test_files_of_a_commit_that_died_go_with_the_next_run():
    save(frame(n=[1]), "t.swt")
    (kept,) = data_files("t.swt")
    shutil.copy(f"t.swt/data/{kept}", "t.swt/data/00000007.swb")
    append(frame(n=["x"]), code=78)
    assert data_files("t.swt") == [kept]


def test_any_damage_to_the_manifest_is_caught():
    save(frame(p=["a"], n=[1]), "t.swt", "--partition-by", "p", "--mode", "replace")
    manifest = Path("t.swt/manifest")
    whole = manifest.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in range(0, len(whole), 7)]
    for damaged in [*flipped, whole[:-1], whole + b"\0", b""]:
        manifest.write_bytes(damaged)
        assert "t.swt/manifest is damaged" in save('scan("t.swt")', "-", code=65).err
    spillway("verify", "t.swt", code=65)
    append(frame(p=["a"], n=[2]), code=65)
    save(frame(n=[3]), "t.swt")
    assert rows("t.swt") == ["3"] and os.listdir() == ["t.swt"]


def test_verify_notices_missing_and_swapped_files():
    append(frame(n=[1]))
    append(frame(n=[2, 3]))
    spillway("verify", "t.swt")
    first, second = (f"t.swt/data/{name}" for name in data_files("t.swt"))
    shutil.copy(second, first)
    assert first in spillway("verify", "t.swt", code=65).err
    os.unlink(first)
    assert "missing" in spillway("verify", "t.swt", code=65).err
    spillway("verify", "absent.swt", code=66)


def test_a_table_of_format_version_1_opens_whole():
    kept = ROOT / "tests/kept"
    shutil.copytree(kept / "table-v1.swt", "t.swt")
    spillway("verify", "t.swt")
    assert save('scan("t.swt").sort("n")', "-").out == (kept / "table-v1.csv").read_text()
    assert save('scan("t.swt").schema()', "-").out == (kept / "table-v1.schema.csv").read_text()
    assert rows("t.swt", '.filter(col("shop") == "é").select("n")') == ["4", "5"]
    append('scan("t.swt")')
    assert len(rows("t.swt")) == 10


def varied_csv():
    """Columns that suit each encoding. tests/kept/encodings-v1.swt was written from this text."""
    text = "rising,runs,scattered,price,ratio,few,digest,address,sparse\n"
    for n in range(2500):
        mixed = n * 2654435761 % 2**32
        sparse = "" if n % 50 else n
        text += f"{10**12 + 7 * n},{n // 500},{mixed % 5000},{mixed % 9000 / 100},{n / 7},kind{mixed % 5},"
        text += f"x{mixed:08x},https://shop.example/{'item/' * (n % 4)}{mixed % 2000},{sparse}\n"
    return text


def test_the_encodings_of_format_version_1_read_back():
    assert save(f'scan("{ROOT}/tests/kept/encodings-v1.swt")', "-").out == varied_csv()


@pytest.mark.parametrize("extend", ["fail", "extend"])
def test_a_header_in_another_case_goes_to_the_same_columns(extend):
    flags = ("--partition-by", "day", "--order-by", "at", "--not-null", "k", "--schema-change", extend)
    write("1.csv", "K,Day,AT,op,Note\n1,1,1,put,a\n2,1,1,put,b\n")
    write("2.csv", " k ,DAY,at,OP,NOTE\n1,2,2,put,c\n2,1,2,drop,d\n")
    merge('scan("1.csv")', *flags)
    merge('scan("2.csv")', *flags, "--delete-when", 'col("OP") == "drop"')
    assert lines('scan("t.swt")') == ["k,day,at,op,Note", "1,2,2,put,c"]


def test_columns_that_differ_only_in_case_stay_apart():
    append(frame(a=[1]))
    append(frame(a=[2], A=[3]), "--schema-change", "extend")
    append(frame(A=[4]), "--schema-change", "extend")
    assert lines('scan("t.swt")') == ["a,A", "1,", "2,3", ",4"]


@pytest.mark.parametrize("out", ["d.parquet", "d.csv"])
def test_a_dataset_keeps_its_spelling(out):
    for columns in ({"DAY": [1], "n": [5]}, {"Day": [2], "N": [6]}):
        save(frame(**columns), out, "--partition-by", "day", "--mode", "replace_partitions")
    assert lines(f'scan("{out}")') == ["n,day", "5,1", "6,2"]
