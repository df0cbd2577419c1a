PYTHON ?= python3
WORKERS ?= 2
BIN := .venv/bin
# The workers fill the cores, so each computes on one thread. Where a test asks for more, the idle
# ones must not spin.
PYTEST := OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE \
	$(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder
INSTALL = $(BIN)/python -m pip install $(BYTECODE) -c constraints.txt >&2
QUICK_BUILD := tests/requirements/llama-quick-build.cmake
WHEELS := .venv/wheels
CLIENTS := .venv/clients

# Most of pip's time goes on byte-compiling modules that no check imports. For the checks, Python
# compiles each module on first use instead, and must be allowed to keep the result.
lint test test-all setup-all prefetch: BYTECODE := --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: gpu-check setup setup-all prefetch demo test test-all soak lint peers bench

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) -e '.[dev]'
	touch $@

# The slow part of `setup-all`. It changes no package of .venv, so other targets can run beside it.
prefetch: $(WHEELS)/.built .venv/.gguf $(CLIENTS)/.installed

# An environment of their own, so that what these libraries pin changes none of our versions.
$(CLIENTS)/.installed: tests/requirements/clients.txt | .venv/.installed
	$(PYTHON) -m venv --clear $(CLIENTS)
	$(CLIENTS)/bin/python -m pip install --no-compile -r $< >&2
	touch $@

# Not cached, or pip would later hand this half-optimised build to another environment.
# `make bench` needs only its Python half: it loads the libraries that it builds for llama-server.
$(WHEELS)/.built: constraints.txt $(QUICK_BUILD) | .venv/.installed
	rm -rf $(WHEELS)
	CMAKE_ARGS="-DLLAVA_BUILD=OFF '-DCMAKE_PROJECT_llama.cpp_INCLUDE=$(CURDIR)/$(QUICK_BUILD)' $$CMAKE_ARGS" \
	$(BIN)/python -m pip wheel --no-deps --no-cache-dir -c constraints.txt -w $(WHEELS) llama-cpp-python >&2
	touch $@

.venv/.gguf: | .venv/.installed
	$(BIN)/python -m tests.support.gguf
	touch $@

.venv/.llamacpp: .venv/.installed $(WHEELS)/.built
	$(INSTALL) $(WHEELS)/*.whl
	touch $@

setup-all: .venv/.installed-all $(CLIENTS)/.installed

.venv/.installed-all: .venv/.llamacpp .venv/.gguf tests/requirements/heavy.txt tests/requirements/no-deps.txt
	$(INSTALL) -e '.[llamacpp,ray]' -r tests/requirements/heavy.txt
	$(INSTALL) --no-deps -r tests/requirements/no-deps.txt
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
