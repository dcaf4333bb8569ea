# Each target does its own set-up. It needs Python 3.14 or later, and Rust 1.100 or later.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := "$(BIN)/python" -m pip install --quiet --no-compile
PYTEST := "$(BIN)/python" -m pytest --quiet
NVRTC_DIRECTORY := $$(echo $(VENV)/lib/python*/site-packages/nvidia/cu13/lib)
export VIRTUAL_ENV := $(VENV)
export PYO3_PYTHON := $(BIN)/python
export PYO3_BUILD_EXTENSION_MODULE := 1

.PHONY: demo test test-gpu test-rust test-python test-oldest-polars
.PHONY: lint lint-rust lint-python docs bench criterion build dist

# Tests, lints and the manual share one build, which checks every index and overflow.
PROFILE = release
test-python test-oldest-polars test-gpu lint-python docs: PROFILE = checked

demo: build
	mkdir -p demo-output
	"$(BIN)/python" examples/baseline.py --runs 960 demo-output/policies.png
	@echo "Both policies are drawn in demo-output/policies.png"

test: test-rust test-python

# Naming the bindings lets the tests reuse the module's build of the core. The unit tests compile
# the core again, and optimising it would take longer than it saves.
CARGO_TEST := LD_LIBRARY_PATH="$(NVRTC_DIRECTORY):$$LD_LIBRARY_PATH" \
	cargo test --profile checked --package pyalgotalk-core --package pyalgotalk-bindings
UNIT_TEST := $(CARGO_TEST) --lib --config profile.checked.package.pyalgotalk-core.opt-level=0

# NVIDIA's wheel supplies NVRTC on Linux, for the test that compiles the GPU kernel.
test-rust: .venv/has-nvrtc
	$(UNIT_TEST) -- $(if $(filter Linux,$(shell uname)),--include-ignored) --skip on_gpu
	$(CARGO_TEST) --test '*'
	$(CARGO_TEST) --doc

test-gpu: .venv/has-nvrtc .venv/has-dev build
	$(UNIT_TEST) -- --ignored on_gpu
	$(PYTEST) tests/cheap_talk/test_cuda.py

# `make test-python TESTS=tests/online` runs one area.
test-python: .venv/has-dev build
	$(PYTEST) --numprocesses auto $(TESTS)

# Polars calls its Parquet metadata experimental. The other tests use the newest version allowed.
test-oldest-polars: .venv/has-dev build
	$(INSTALL) --upgrade --target target/oldest polars==2.0.0
	PYTHONPATH="$(CURDIR)/target/oldest" $(PYTEST) tests/study/test_fo*.py tests/cheap_talk/test_resume.py

lint: lint-rust lint-python

lint-rust: .venv/has-pip
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- --deny warnings
	RUSTDOCFLAGS="--deny warnings" cargo doc --no-deps --workspace

lint-python: .venv/has-dev build
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/python" -m mypy.stubtest pyalgotalk._core
	$(PYTEST) tests/types/check.py

# The site, in docs/_build. Building its gallery runs the examples.
docs: .venv/has-dev build
	"$(BIN)/sphinx-build" --quiet --fail-on-warning --fresh-env docs docs/_build

# `make bench AREAS="learning posteriors"` runs only those modules of benches/compare/areas.
# Numba may need an older NumPy than the other targets install, so its group is installed each time.
bench: build
	$(INSTALL) --group bench
	"$(BIN)/python" -m benches.compare $(AREAS)

criterion:
	cargo bench --package pyalgotalk-benches

build: .venv/has-build
	"$(BIN)/maturin" develop --profile $(PROFILE)

dist: .venv/has-build
	"$(BIN)/maturin" build --release --sdist --out dist

.venv/has-pip:
	$(PYTHON) -m venv .venv
	$(INSTALL) "pip>=26.3"
	touch $@

# Where Gambit has no wheel, the tests that compare with it are skipped.
.venv/has-dev: pyproject.toml .venv/has-build
	$(INSTALL) --group test --group lint --group docs
	-$(INSTALL) --only-binary pygambit --group gambit
	touch $@

.venv/has-%: pyproject.toml .venv/has-pip
	$(INSTALL) --group $*
	touch $@
