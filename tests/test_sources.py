"""Inputs that a case file cannot hold: links, pipes and thousands of files."""

import os
import threading

from helpers import bounded, lines, refused, save, write


def test_thousands_of_partitions_with_few_descriptors():
    for day in range(3000):
        write(f"d/day={day}/p.csv", f"n\n{day}\n")
    bounded('scan("d")', "t.swt", 32, under=("prlimit", "--nofile=32"))
    assert lines('scan("t.swt").filter(col("n") == col("day")).select(len().alias("n"))') == ["n", "3000"]


def test_a_link_to_a_parent_is_not_followed_for_ever():
    write("d/a.csv", "n\n1\n")
    os.symlink(".", "d/loop")
    assert lines('scan("d")') == lines('scan("d/**/*.csv")') == ["n", "1"]


def test_a_broken_link_is_a_missing_input():
    write("d/a.csv", "n\n1\n")
    os.symlink("gone.csv", "d/b.csv")
    refused('scan("d")', 66, "d/b.csv")


def test_an_empty_directory_is_a_missing_input():
    write("d/_SUCCESS", "")
    refused('scan("d")', 66, "no data files")


def test_a_fifo_and_standard_input():
    os.mkfifo("in.csv")
    feeder = threading.Thread(target=write, args=("in.csv", "n\n1\n"))
    feeder.start()
    assert lines('scan("in.csv")') == ["n", "1"]
    feeder.join()
    assert lines('scan("-")', stdin="n\n2\n") == ["n", "2"]


def test_written_partition_values_keep_their_type_under_a_glob():
    save('frame({"k": ["1", "2"], "n": [1, 2]})', "d.csv", "--partition-by", "k", "--mode", "replace")
    for path in ("d.csv", "d.csv/*/*.csv", "d.csv/k=2"):
        assert lines(f'scan("{path}").filter(col("k") == "2")') == ["n,k", "2,2"], path
