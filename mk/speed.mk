# make bench BENCH='tpch --memory 4096 --runs 3'; BENCH=--help lists the options.
.PHONY: bench

bench: all python $(CONDA_ENV)/ready
	@$(CONDA_ENV)/bin/python tests/bench/bench.py $(BENCH)
