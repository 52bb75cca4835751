# make bench BENCH='tpch --memory 4096 --runs 3'; BENCH=--help lists the options.
.PHONY: bench bench-cluster

bench: all python $(CONDA_ENV)/ready
	@$(CONDA_ENV)/bin/python tests/bench/bench.py $(BENCH)

bench-cluster: all python $(CONDA_ENV)/ready
	@PYTHONPATH=$(abspath $(BUILD)/python) $(CONDA_ENV)/bin/python tests/bench/cluster.py \
		$(dir $(CONDA_ENV))bench/cluster $(BENCH)
