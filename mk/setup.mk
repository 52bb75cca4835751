# What the build and the checks need from outside.
.PHONY: deps lint-deps

DEBIAN := gcc g++ make pkg-config time tzdata python3-pytest libcmocka-dev liburing-dev libzstd-dev \
	libxxhash-dev libinih-dev libjansson-dev libpcre2-dev libutf8proc-dev libsnappy-dev liblz4-dev \
	libbrotli-dev libisal-dev uuid-dev dpkg-dev zstd

deps:
	@mk/install-packages $(DEBIAN)

lint-deps:
	@mk/install-packages clang-format clang-tidy

# The peers and Python's linters. The folder is named after its contents, so that clones share it.
CONDA := python=3.12 python-duckdb polars pyarrow pandas pytest ruff mypy ipywidgets setuptools dask distributed
CONDA_ENV := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/spillway/env-$(firstword $(shell echo $(CONDA) | cksum))

$(CONDA_ENV)/ready:
	@command -v micromamba >/dev/null || { echo "This needs micromamba on the PATH." >&2; exit 1; }
	@mkdir -p $(dir $(CONDA_ENV))
	flock $(CONDA_ENV).lock sh -c 'test -e $@ || { rm -rf $(@D) && \
		micromamba create -q -y -p $(@D) --override-channels -c conda-forge $(CONDA) && touch $@; }'
