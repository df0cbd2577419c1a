PYTHON ?= python3
WORKERS ?= 2
BIN := .venv/bin
# OpenMP's idle threads would otherwise spin on the cores of the other workers.
PYTEST := OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest -n $(WORKERS) --dist loadfile
LIBRARY_ONLY := -DLLAVA_BUILD=OFF '-DCMAKE_PROJECT_llama.cpp_INCLUDE=$(CURDIR)/tests/requirements/llama-library-only.cmake'

.PHONY: gpu-check setup setup-all demo test test-all soak lint peers bench

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -c constraints.txt -e '.[dev]' >&2
	touch $@

# Compiles llama.cpp, which takes some minutes.
.venv/.llamacpp: .venv/.installed
	CMAKE_ARGS="$(LIBRARY_ONLY) $$CMAKE_ARGS" $(BIN)/python -m pip install -c constraints.txt -e '.[llamacpp]' >&2
	touch $@

setup-all: .venv/.installed-all

.venv/.installed-all: .venv/.llamacpp $(wildcard tests/requirements/*.txt)
	$(BIN)/python -m pip install -c constraints.txt -e '.[ray]' -r tests/requirements/heavy.txt >&2
	$(BIN)/python -m pip install --no-deps -r tests/requirements/no-deps.txt >&2
	$(BIN)/python -m tests.support.gguf
	touch $@

demo: setup
	$(BIN)/structgen extract examples/superman.txt --schema Hero

test: setup
	$(PYTEST) -m 'not heavy'

test-all: setup-all
	$(PYTEST)

soak: setup
	$(BIN)/python -m tests.guarantee.soak $(OUTPUTS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A GPU machine may have no network, so a Python that already has the dependencies is used as it is.
gpu-check:
	@if [ ! -d .venv ] && $(PYTHON) -c 'import llguidance, transformers' 2>/dev/null; \
	then $(PYTHON) -m benchmarks.gpu_check $(OPTIONS); \
	else $(MAKE) -s setup && $(BIN)/python -m benchmarks.gpu_check $(OPTIONS); fi

peers: setup
	$(BIN)/python -m benchmarks.peers.install $(MODELS)

bench: .venv/.llamacpp
	$(if $(DATA),,$(error Name the folder of the labelled tasks: make bench DATA=FOLDER))
	$(BIN)/python -m benchmarks.peers.install
	$(BIN)/python -m benchmarks.speed $(DATA) $(OPTIONS)
