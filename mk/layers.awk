# Checks that includes point one way: a layer may include itself and the layers of a lower rank.
BEGIN {
    count = split("core:1 io:2 spill:3 exec:4 planner:5 config:5 runner:6 api:7 cmd:7", pairs, " ")
    for (i = 1; i <= count; i++) {
        split(pairs[i], pair, ":")
        rank[pair[1]] = pair[2]
    }
}

/^#include "/ {
    split(FILENAME, from, "/")
    split($2, to, "[\"/]")
    if (from[1] in rank && to[2] in rank && from[1] != to[2] && rank[to[2]] >= rank[from[1]]) {
        print FILENAME ":" FNR ": " from[1] "/ must not include " to[2] "/"
        failed = 1
    }
}

END { exit failed }
