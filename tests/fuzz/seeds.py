"""The inputs that fuzzing starts from. All come from the project's own samples."""

import io
import json
import re
from pathlib import Path

import case_files
from helpers import ROOT, save, spillway, write

KEPT = ROOT / "tests/kept"
SAMPLE = "n,s,x,day,at\n" + "".join(
    f"{n * n % 23},{'abc'[n % 3] * (n % 5)},{n / 4},2026-01-{n % 28 + 1:02},2026-01-02T09:{n:02}:00\n"
    for n in range(40)
)


def cases():
    return [case for path in sorted(ROOT.glob("tests/cases/*.cases")) for case in case_files.parse(path)]


def plans(step):
    """Each reads the one file that the fuzzer's folder holds."""
    write("t.csv", SAMPLE)
    texts = [case_files.as_bytes(case.all("plan")[0][1]) for case in cases()]
    page = (ROOT / "docs/reference.md").read_bytes()
    texts += re.findall(rb"```python\n(.*?)```", page, re.DOTALL)
    return [re.sub(rb'scan\("[^"]*"', b'scan("t.csv"', text) for text in texts[::step]]


def wire_forms(step):
    for plan in plans(step):
        write("seed.plan", plan)
        if spillway("compile", "seed.plan", "-o", "seed.json", code=None).code == 0:
            yield json.dumps(json.loads(Path("seed.json").read_bytes())).encode()


def texts(ending):
    found = [lines for case in cases() for name, lines in case.all("file") if name.endswith(ending)]
    return [case_files.as_bytes(lines) for lines in found]


def written(out):
    """Writes the output again and again, with other columns."""
    write("t.csv", SAMPLE)
    every_type = (KEPT / "table-v1.plan").read_text() + '  .rename({"shop": "s"})'
    encodings = f'scan("{KEPT}/encodings-v1.swt")'
    names = spillway("run", "-e", f"{encodings}.cols()", "-o", "-").out.split()[1:]
    singles = [f'{encodings}.select(s=col("{name}"), n=lit(3)).head(2500)' for name in names]
    for number, plan in enumerate([every_type, 'scan("t.csv")', 'scan("t.csv").sort("s")', *singles]):
        save(plan, f"{number}{out}")
        yield Path(f"{number}{out}")


def tables():
    for table in written(".swt"):
        manifest = (table / "manifest").read_bytes()
        yield len(manifest).to_bytes(2, "little") + manifest + (table / "data/00000000.swb").read_bytes()


def foreign_parquet():
    """The encodings, codecs and nesting that Spillway reads but does not write. This needs PyArrow."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def encode(table, **options):
        out = io.BytesIO()
        pq.write_table(table, out, **{"compression": "none", "store_schema": False} | options)
        return out.getvalue()

    flat = pa.table({"n": [None if n % 7 == 0 else n * n for n in range(150)], "s": [f"k{n % 9}" for n in range(150)]})
    for version in ("1.0", "2.0"):
        for codec in ("none", "snappy", "gzip", "brotli", "lz4", "zstd"):
            yield encode(flat, compression=codec, data_page_version=version, row_group_size=100)
        for ints in ("DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"):
            for strings in ("DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"):
                encoding = {"n": ints, "s": strings}
                yield encode(flat, use_dictionary=False, column_encoding=encoding, data_page_version=version)
    yield encode(flat, write_page_index=True, data_page_size=64, write_batch_size=16)
    # A length that is a multiple of 8 makes the target stream these pages.
    for extra in range(8):
        yield encode(flat.append_column("x" * extra + "x", flat["n"]), compression="zstd", use_dictionary=False)
    for values in (
        pa.array([[1, None], None, []] * 4),
        pa.array([[["a"], []], None, [None]] * 4),
        pa.array([{"a": 1, "b": [{"c": 1.5}]}, None] * 6),
        pa.array([[("k", 1)], None, []] * 4, pa.map_(pa.string(), pa.int32())),
        pa.array([True, None, False] * 4),
        pa.array([b"abcd", None] * 6, pa.binary(4)),
        pa.array(range(12), pa.decimal128(20, 2)),
        pa.array(range(12), pa.timestamp("ns", "Europe/Paris")),
    ):
        table = pa.table({"n": range(12), "s": values})
        yield encode(table, use_deprecated_int96_timestamps=True)
        yield encode(table, use_dictionary=False, data_page_version="2.0", store_schema=True)


def seeds(target, step=1):
    """Works in the current folder. With a larger step, there are fewer plans."""
    match target:
        case "plan":
            return plans(step)
        case "wire":
            return list(wire_forms(step))
        case "swt":
            return list(tables())
        case "parquet":
            return [path.read_bytes() for path in written(".parquet")]
    return texts(f".{target}") + [save('scan_csv("-")', "-", "--format", target, stdin=SAMPLE).stdout]
