"""Text files whose bytes, size or source a case file cannot express."""

import csv
import gzip
import io
import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from helpers import BINARY, bounded, lines, refused, save, spillway, write

SMALL = ("--memory", "32MiB", "--threads", "2")
PAST_THE_SAMPLE = 700_000  # Rows of two bytes.


@pytest.mark.parametrize("end", ["\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("last", ["", "end"])
def test_line_ends_and_a_byte_order_mark(end, last):
    write("t.csv", "\ufeff" + end.join(['"a",b', '1,"x"', "", "2,", "3,y"]) + (last and end))
    assert lines('scan("t.csv")') == ["a,b", "1,x", "2,", "3,y"]
    write("t.jsonl", "\ufeff" + end.join(['{"a":1}', "", '{"a":2}']) + (last and end))
    assert lines('scan("t.jsonl")') == ["a", "1", "2"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_and_never_guessed(encoding):
    write("t.csv", ("a,b\n" + "1,x\n" * 20_000 + "2,Crème €\n").encode(encoding))
    refused('scan("t.csv")', 65, "t.csv:" + ("1" if encoding == "utf-16" else "20002"), "encoding=")
    assert lines(f'scan("t.csv", encoding="{encoding}").tail(1)') == ["a,b", "2,Crème €"]


def test_a_byte_that_the_encoding_lacks():
    write("t.csv", b"a\nx\n\x81\n")
    refused('scan("t.csv", encoding="cp1252")', 65, "t.csv:3", "cp1252")


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_an_empty_file(name):
    write(name, "")
    refused(f'scan("{name}").select("a")', 65, f"{name} is empty")
    assert lines(f'scan("{name}", schema={{"a": "int"}})') == ["a"]


def test_the_value_that_makes_text_of_numbers_is_named():
    write("t.csv", "id,n\n1,5\n2,6\nTotal,11\n")
    assert 't.csv:4: column "id" is read as text' in spillway("run", "-e", 'scan("t.csv")', "-o", "-").err


def random_rows(seed, count):
    rng = random.Random(seed)
    pieces = ["x", "é", ",", '"', "\n", "\r\n", " ", "\\", "\t", "7", ";", "long " * 20]
    texts = ["w" + "".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(500)]
    return [{"n": n, "s": rng.choice(texts), "t": rng.choice(texts), "x": rng.random()} for n in range(count)]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_csv_agrees_with_python_across_chunks(quoting):
    rows = random_rows(quoting, 20_000)
    with open("t.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], quoting=quoting)
        writer.writeheader()
        writer.writerows(rows)
    assert [json.loads(line) for line in lines('scan("t.csv")', "--format", "jsonl", *SMALL)] == rows


def test_json_agrees_with_python_across_chunks():
    rows = random_rows(2, 20_000)
    shuffled = (dict(reversed(row.items())) if row["n"] % 7 == 6 else row for row in rows)
    write("t.jsonl", "".join(json.dumps(row, ensure_ascii=row["n"] % 2 == 0) + "\n" for row in shuffled))
    found = csv.DictReader(io.StringIO(save('scan("t.jsonl")', "-", *SMALL).out, newline=""))
    assert [row | {"n": int(row["n"]), "x": float(row["x"])} for row in found] == rows


@pytest.mark.parametrize("name", ["t.tsv", "t.csv.gz", "t.csv.zst", "t.jsonl", "t.jsonl.gz"])
def test_each_format_reads_back(name):
    write("in.csv", "n,s,x,t\n" + '1,"",NaN,2026-01-02T09:30:00.250\n,"a\t""b",-inf,\n3,,0.1,\n' * 20_000)
    save('scan("in.csv")', name)
    assert save(f'scan("{name}")', "-").out == Path("in.csv").read_text()
    if name.endswith(".gz"):
        assert gzip.decompress(Path(name).read_bytes()).count(b"\n") >= 60_000


def test_an_empty_result_is_a_whole_compressed_file():
    save('frame({"a": [1]}).limit(0)', "t.jsonl.gz")
    assert Path("t.jsonl.gz").stat().st_size and gzip.decompress(Path("t.jsonl.gz").read_bytes()) == b""


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.zst"])
def test_damaged_compression_is_noticed(name):
    write("in.csv", "n\n" + "".join(f"{n * 7919}\n" for n in range(5000)))
    save('scan("in.csv")', name)
    whole = Path(name).read_bytes()
    for damaged in (b"", whole[:3], whole[:-1], whole[:2000], whole + b"junk", whole[:-2] + bytes([whole[-2] ^ 1, 0])):
        write(name, damaged)
        refused(f'scan("{name}")', 65, name)


def test_gzip_members_may_end_anywhere_and_need_no_name():
    data = gzip.compress(b"a,b\n1,") + gzip.compress(b"") + gzip.compress(b"2\n") + bytes(100)
    assert lines('scan_csv("-")', stdin=data) == ["a,b", "1,2"]


def test_a_zstd_window_that_cannot_fit():
    write("t.csv.zst", bytes.fromhex("28b52ffd0088") + bytes([4 << 3 | 1, 0, 0]) + b"n\n1\n")
    refused('scan("t.csv.zst")', 65, "t.csv.zst", "128 MiB", "memory", flags=SMALL)
    assert lines('scan("t.csv.zst")', "--memory", "304MiB") == ["n", "1"]


@pytest.mark.parametrize(("late", "last"), [("0.5", "2.0"), ("007", "2"), ("0.5\n9007199254740993", "2")])
def test_a_late_value_widens_its_column_once(late, last):
    write("t.csv", "n\n" + "2\n" * PAST_THE_SAMPLE + late + "\n2\n")
    err = spillway("run", "-e", 'scan("t.csv").tail(1)', "-o", "out.csv").err
    assert Path("out.csv").read_text() == f"n\n{last}\n"
    assert err.count("starting again") == 1 and f"t.csv:{PAST_THE_SAMPLE + 2}" in err


def test_a_late_value_stops_a_run_that_cannot_start_again():
    text = "n\n" + "2\n" * 2 * PAST_THE_SAMPLE + "0.5\n"
    place = f":{2 * PAST_THE_SAMPLE + 2}"
    write("t.csv", text)
    assert "t.csv" + place in save('scan("t.csv")', "-", code=65).err
    err = save('scan_csv("-")', "out.csv", *SMALL, stdin=text, code=65).err
    assert "standard input" + place in err and "schema=" in err


def test_late_rows_decide_what_the_sample_cannot():
    write("t.csv", "d,n,e\n" + "01/02/2026,NA,\n" * 100_000 + "01/13/2026,5,2.5\n")
    assert lines('scan("t.csv").unique()') == ["d,n,e", "2026-01-02,,", "2026-01-13,5,2.5"]


def test_late_keys_become_columns():
    write("t.jsonl", '{"a":1}\n' * 200_000 + '{"a":2,"late":{"x":"y"}}\n')
    assert lines('scan("t.jsonl").tail(1)') == ["a,late.x", "2,y"]
    assert lines('scan("t.jsonl").select(col("late.x").count())') == ["late.x", "1"]


def test_a_late_scalar_in_the_place_of_an_object_is_kept():
    write("t.jsonl", '{"u":{"x":1}}\n' * 100_000 + '{"u":5}\n')
    assert lines('scan("t.jsonl").tail(1)') == ["u,u.x", "5,"]


def test_an_object_of_endless_keys_is_a_map():
    write("t.jsonl", "".join(f'{{"m":{{"k{n}":1}}}}\n' for n in range(20_000)))
    assert lines('scan("t.jsonl").head(1)') == ["m", '"{""k0"":1}"']


def test_nesting_has_a_limit():
    write("t.jsonl", '{"a":' + "[" * 100_000 + "]" * 100_000 + "}\n")
    refused('scan("t.jsonl")', 65, "t.jsonl:1")


def rows_with_bad_ones(count, bad):
    return "a,b\n" + "".join(f"{n},x,y\n" if n in bad else f"{n},x\n" for n in range(count))


def test_the_earliest_bad_row_is_named():
    write("t.csv", rows_with_bad_ones(200_000, range(15_000, 200_000)))
    refused('scan("t.csv")', 65, "t.csv:15002:", flags=SMALL)


def test_rejects_come_in_row_order_and_have_a_limit():
    bad = range(10, 200_000, 101)
    write("t.csv", rows_with_bad_ones(200_000, bad))
    assert lines('scan("t.csv", rejects="bad.csv").select(len().alias("n"))', *SMALL)[1] == str(200_000 - len(bad))
    with open("bad.csv") as file:
        found = [(row["file"], int(row["line"]), row["row"]) for row in csv.DictReader(file)]
    assert found == [("t.csv", n + 2, f"{n},x,y") for n in bad]
    refused('scan("t.csv", rejects="more.csv", max_rejects=5)', 65, "t.csv:12:", "max_rejects")
    write("t.csv", rows_with_bad_ones(200_000, range(10, 200_000, 99)))
    refused('scan("t.csv", rejects="more.csv")', 65, "t.csv:12:", "max_rejects")
    assert not Path("more.csv").exists()


def test_a_clean_run_empties_the_rejects():
    write("t.csv", "a,s\n1,p\nx,q\n3,r\n")
    plan = 'scan("t.csv", schema={"a": "int"}, rejects="bad.csv")'
    assert lines(plan) == ["a,s", "1,p", "3,r"] and '"x,q"' in Path("bad.csv").read_text()
    assert lines(plan + '.select("s")') == ["s", "p", "r"]
    write("t.csv", "a,s\n1,p\n")
    assert lines(plan) == ["a,s", "1,p"] and Path("bad.csv").read_text() == "file,line,reason,row\n"


def test_runs_of_bare_separators_may_span_chunks():
    write("t.csv", "a,b\n1,2\n" + ",\n" * 300_000 + "3,4\n" + ",\n" * 3_000_000)
    assert lines('scan("t.csv").select(len().alias("n"))', *SMALL) == ["n", "300002"]


def test_long_rows_fit_and_endless_ones_are_refused():
    text = "n,s\n" + "".join(f'{n},"{"line of text " * 120_000}\n"\n' for n in range(4))
    write("t.csv", text)
    bounded('scan("t.csv")', "out.csv", 32)
    assert Path("out.csv").read_text() == text
    write("t.csv", 'a,b\n1,2\n3,"never closed\n' + "4,5\n" * 2_000_000)
    assert "t.csv:3: a quote in this row is never closed" in bounded('scan("t.csv")', "out.csv", 32, code=65).err


def test_a_row_that_cannot_fit_names_enough_memory():
    write("t.csv", "n,s\n1," + "x" * 9_000_000 + "\n2,y\n")
    err = refused('scan("t.csv")', 65, "t.csv:2", flags=SMALL)
    bounded('scan("t.csv")', "out.csv", int(re.search(r"memory = (\d+)MiB", err)[1]))
    assert Path("out.csv").read_bytes() == Path("t.csv").read_bytes()


def test_wide_files_fit():
    text = ",".join(f"c{n}" for n in range(2000)) + "\n" + (",".join(map(str, range(2000))) + "\n") * 300
    write("t.csv", text)
    bounded('scan("t.csv")', "t.jsonl", 32)
    bounded('scan("t.jsonl")', "out.csv", 32)
    assert Path("out.csv").read_text() == text
    write("t.csv", "," * 20_000 + "x\n")
    refused('scan("t.csv")', 65, "16384")


def test_many_files_keep_their_order_with_few_descriptors():
    for n in range(600):
        text = f"n\n{n}\n".encode() if n % 50 else b""
        write(f"d/{n:03}.csv" + ".gz" * (n % 2), gzip.compress(text) if n % 2 else text)
    found = lines('scan("d", file_column="f")', under=("prlimit", "--nofile=32"))
    assert found[1:] == [f"{n},d/{n:03}.csv" + ".gz" * (n % 2) for n in range(600) if n % 50]


def start_on_fifo(*args):
    os.mkfifo("in.csv")
    return subprocess.Popen([BINARY, *args], stdout=subprocess.PIPE, text=True), open("in.csv", "w", buffering=1)


def test_a_plan_is_explained_while_its_pipe_is_silent():
    job, pipe = start_on_fifo("explain", "-e", 'scan("in.csv")')
    with job, pipe:
        pipe.write("a,b\n1,2\n")
        assert "SCAN" in job.communicate(timeout=30)[0]


def test_a_pause_in_a_pipe_changes_no_type():
    job, pipe = start_on_fifo("run", "-q", "-e", 'scan("in.csv")', "-o", "-")
    with job:
        with pipe:
            pipe.write("a\n1\n")
            with pytest.raises(subprocess.TimeoutExpired):
                job.wait(0.5)
            pipe.write("2.5\n")
        assert job.communicate(timeout=30)[0] == "a\n1.0\n2.5\n"


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_damage_never_crashes(name):
    rng = random.Random(1)
    clean = {
        "t.csv": b'a,b,c\n1,"x,""y""",2026-01-31\n2.5,z,1/31/2026\n',
        "t.jsonl": b'{"a":1,"b":{"c":[1,2.5],"d":"\\u00e9"}}\n{"a":"x","b":null}\n',
    }[name]
    for _ in range(40):
        data = bytearray(clean)
        for _ in range(rng.randrange(1, 4)):
            data[rng.randrange(len(data))] = rng.choice(b'",;\n\r\\{}[]:0 \x00\xff')
        write(name, bytes(data))
        assert save(f'scan("{name}")', "-", code=None).code in (0, 65), data
