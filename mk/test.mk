# Tests and linters. TESTS picks some, or passes options to pytest: make test TESTS='tests/cases -k join'
.PHONY: test test-peers lint lint-format lint-layers lint-python lint-tidy

export SPILLWAY := $(abspath $(BUILD)/spillway)

test: all units
	@/usr/bin/python3 -m pytest --ignore tests/peers --ignore tests/python $(or $(TESTS),tests)

test-peers: all $(CONDA_ENV)/ready
	@$(CONDA_ENV)/bin/python -m pytest $(or $(TESTS),tests/peers)

lint: lint-format lint-layers lint-python lint-types lint-tidy

C_FILES = $(sort $(shell find * -path build -prune -o -name '*.[ch]' -print -o -name '*.cc' -print))

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-layers:
	@awk -f mk/layers.awk $(C_FILES)

lint-python: $(CONDA_ENV)/ready
	@$(CONDA_ENV)/bin/ruff check -q .
	@$(CONDA_ENV)/bin/ruff format -q --diff .

# clang-tidy also reports clang's own warnings, so the code is held to both compilers. The analyzer's
# default of 225,000 nodes for each function takes several times as long as all the rest of the linting.
ANALYZER_NODES ?= 40000

lint-tidy: $(patsubst %,build/tidy/%.ok,$(filter %.c,$(C_FILES)))

build/tidy/%.ok: % .clang-tidy $(filter %.h,$(C_FILES))
	@clang-tidy --quiet $< -- $(CPPFLAGS) -Iinclude -std=gnu11 -Wall -Wextra -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
	@mkdir -p $(@D) && touch $@
