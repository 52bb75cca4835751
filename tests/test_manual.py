"""The examples in the README and the pages run, and print what they show."""

import datetime
import gzip
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import BINARY, ROOT, lines, save, spillway, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These have tests of their own, or hold benchmarks.
ELSEWHERE = {"reference.md", "python-and-c.md", "cluster.md", "performance.md"}
PARAMS = ("-p", "day=2026-01-02", "-p", "least=1")


def blocks_of(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S)


def shell(command):
    env = {"PATH": f"{Path(BINARY).parent}:{os.defpath}", "LC_ALL": "C"}
    return subprocess.run(
        ["bash", "-ec", command], env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )


def make_shop():
    """What the pages take for granted: the README's job, its inputs, and a day's changes."""
    today = datetime.datetime.now(datetime.timezone.utc).date()
    for day in [*(datetime.date(2026, 1, n) for n in range(1, 32)), today - datetime.timedelta(1), today]:
        write(f"events/day={day}/0.csv.gz", gzip.compress(b"user_id,qty,price,coupon,zip\n1,2,9.5,,00501\n"))
    save('frame({"user_id": [1], "segment": ["retail"]})', "users.parquet")
    write("changes.plan", 'frame({"id": [1], "changed_at": [date(2026, 1, 2)], "op": ["insert"]})')
    for _, text in blocks_of(ROOT / "README.md"):
        save_if_named(text)


def save_if_named(text):
    name = re.match(r"# (\S+)\n", text)
    if name:
        write(name[1], text)
    return name and name[1]


def check_console(text):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
        printed = re.sub(r" +$", "", shell(f"set +e; {command}").stdout, flags=re.M)
        pattern = ".*".join(map(re.escape, shown.split("...")))
        assert re.fullmatch(pattern, printed, re.S), f"{command} printed:\n{printed}"


def check_commands(text):
    # The project's own make targets are what CI runs.
    done = shell("\n".join(line for line in text.splitlines() if not re.match(r"(sudo )?make ", line)))
    assert done.returncode == 0, done.stdout


def check_crontab(text):
    shutil.copytree(ROOT / "jobs/nightly", "shop")
    command = text.split(maxsplit=5)[5].strip().replace("/usr/local/bin/", "").replace("/srv/", "")
    done = shell(f"{command} -p day=2026-01-01")
    assert (done.returncode, done.stdout) == (0, "")


def check_block(language, text):
    name = save_if_named(text)
    if language in ("python", "ini"):
        spillway("run", "-q", *([name] if name else ["-e", text]), *PARAMS)
    elif language == "make":
        assert shell("make out/changes.swt").returncode == 0
    elif language != "mermaid":
        {"console": check_console, "sh": check_commands, "crontab": check_crontab}[language](text)


def test_the_tutorial():
    shutil.copytree(ROOT / "jobs/tutorial", ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("out"))
    for language, text in blocks_of(ROOT / "docs/tutorial.md"):
        if not save_if_named(text):
            check_block(language, text)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name not in {*ELSEWHERE, "tutorial.md"} and blocks_of(page)],
    ids=lambda page: page.name,
)
def test_examples(page):
    make_shop()
    for language, text in blocks_of(page):
        check_block(language, text)


def test_the_spellings_for_polars_users():
    table = (ROOT / "docs/plans.md").read_text().split("## Coming from Polars")[1].split("\n## ")[0]
    spellings = [code for cell in re.findall(r"\| ([^|]*) \|$", table, re.M) for code in re.findall("`(.*?)`", cell)]
    frames = 'df = frame({"a": [1], "b": [1], "s": ["x"], "t": [datetime(2026, 1, 2)]})'
    assert len(spellings) > 10
    for code in spellings:
        assert len(lines(f"{frames}\nother = df\n" + (code if code.startswith("df.") else f"df.select({code})"))) == 2


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in [*PAGES, ROOT / "CONTRIBUTING.md"]:
        targets = re.findall(r"\]\((?!https:)([^)#]+)[^)]*\)", page.read_text())
        assert [target for target in targets if not (page.parent / target).exists()] == [], page.name
    table = (ROOT / "README.md").read_text().split("## Manual")[1]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in table] == []
