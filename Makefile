# Every target sets up what it needs, in $(VENV). See docs/development.md.
PYTHON ?= python3
VENV ?= .venv
FUZZ_SECONDS ?= 600
MINUTES ?= 20
VERSION ?= 3.15
OLDEST_CLIENT = 31.0.0

BIN = $(VENV)/bin
PIP = $(BIN)/python -m pip --quiet --disable-pip-version-check
PYTEST = $(BIN)/python -m pytest -q
CYTHON = $(shell find src -name '*.pyx' -o -name '*.pxi' -o -name '*.pxd')
# A .pxd has the Python module beside it compiled in place.
SOURCES = setup.py $(CYTHON) $(patsubst %.pxd,%.py,$(CYTHON)) $(shell find src -name '*.h')
BUILT = $(VENV)/.built
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo test test-native test-pure test-slow test-uncompiled
.PHONY: test-live test-live-native test-live-pure
.PHONY: test-aarch64 test-cross test-windows test-python test-floors test-extras
.PHONY: lint reference bench bench-live rehearse dist test-dist instrumented sanitize fuzz clean

demo: $(BUILT)
	@$(BIN)/kubeqty --version
	@$(BIN)/kubeqty report examples/cluster/nodes.json examples/cluster/pods.json

test: $(BUILT) $(VENV)/.group-test
	$(MAKE) --no-print-directory --jobs=2 --output-sync=line test-pure test-native

CHOSEN = not live and not slow
test-native:
	KUBEQTY_PURE= $(PYTEST) -m '$(CHOSEN)'

test-pure:
	KUBEQTY_PURE=1 $(PYTEST) -m '$(CHOSEN)'

test-slow: $(BUILT) $(VENV)/.group-test
	$(MAKE) --no-print-directory CHOSEN='slow and not live' test-pure test-native

test-uncompiled: $(BUILT) $(VENV)/.group-test
	rm -rf build/uncompiled
	mkdir -p build/uncompiled
	cp -R src/kubeqty build/uncompiled
	find build/uncompiled -name '*.so' -delete
	KUBEQTY_PURE=1 PYTHONPATH=$(CURDIR)/build/uncompiled $(PYTEST)

test-live: test-live-native test-live-pure

test-live-native: $(BUILT) $(VENV)/.group-test
	KUBEQTY_PURE= $(PYTEST) -m live tests/cluster/live

# The oldest client shares the pure backend's run, since a real control plane is slow.
OLDEST = PYTHONPATH=$(abspath $(VENV))/oldest-client
test-live-pure: $(BUILT) $(VENV)/.group-test $(VENV)/oldest-client
	KUBEQTY_PURE= $(OLDEST) $(PYTEST) tests/cluster/live tests/cluster/decode -k 'live or models'
	KUBEQTY_PURE=1 $(OLDEST) $(PYTEST) -m live tests/cluster/live

# These three pass $(TESTS) on to pytest.
test-aarch64 test-windows: $(VENV)/.group-build
	.ci/$@ $(BIN)/python $(TESTS)

test-python:
	.ci/test-python $(VERSION) $(TESTS)

test-floors: $(VENV)/.group-dist
	.ci/test-floors $(TESTS)

test-cross: $(VENV)/.group-build $(VENV)/.group-cross
	.ci/test-cross $(BIN)/python

test-extras: $(VENV)/.group-dist
	$(BIN)/python .ci/resolve_extras.py "$$(.ci/python 3.14t)"

lint: $(BUILT) $(VENV)/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(CYTHON)
	$(BIN)/mypy
	$(BIN)/mypy tests/typed_program.py
	PYRIGHT_PYTHON_IGNORE_WARNINGS=1 $(BIN)/pyright --pythonpath $(BIN)/python
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml \
		kubeqty._parsing._native kubeqty.columns._native kubeqty.cluster._decode._native \
		kubeqty.cluster._scheduling._nodes._native
	$(BIN)/lint-imports
	$(REFERENCE) | diff docs/api.md - || { echo 'docs/api.md is old: run `make reference`'; false; }

# griffe2md reads the sources, and its settings are in pyproject.toml.
MODULES = kubeqty $(addprefix kubeqty.,cluster packing columns) \
	$(addprefix kubeqty.integrations.,anyscale metaflow prometheus pydantic ray skypilot)
REFERENCE = { printf '\# API reference\n\n`make reference` writes this page from the docstrings.\n'; \
	for module in $(MODULES); do echo; $(BIN)/griffe2md --format-md $$module; done; }

reference: $(VENV)/.group-lint
	$(REFERENCE) > docs/api.md

SIMDJSON ?= .tools/simdjson
PEER = build/benchmarks/simdjson_peer.so

bench: $(BUILT) $(VENV)/.group-bench $(PEER)
ifdef CLUSTER
	$(PYTEST) benchmarks/test_ingest.py --cluster=$(CLUSTER)
else
	KUBEQTY_PURE=1 $(PYTEST) -q benchmarks/test_scalars.py
	POLARS_MAX_THREADS=1 $(PYTEST) -q benchmarks
	$(BIN)/python -m benchmarks.table
	$(BIN)/python -m benchmarks.pictures
endif

$(PEER): benchmarks/simdjson_peer.cpp | $(SIMDJSON)
	mkdir -p $(@D)
	$(CXX) -std=c++17 -O3 -march=native -DNDEBUG -fPIC -shared -I$(SIMDJSON)/include $< -o $@ \
		-L$(SIMDJSON)/lib -Wl,-rpath,$(abspath $(SIMDJSON))/lib -lsimdjson

.tools/simdjson:
	micromamba create -qy -p $(abspath $@) -c conda-forge 'simdjson>=4'

rehearse: $(BUILT) $(VENV)/.group-test
	$(BIN)/python -m benchmarks.rehearse $(MINUTES)

bench-live: $(BUILT) $(VENV)/.group-bench
	$(PYTEST) -m live benchmarks/test_live.py

dist: $(VENV)/.group-dist
	rm -rf dist build/unrepaired
	LDFLAGS=-s $(BIN)/python -m build --quiet --outdir build/unrepaired
	$(BIN)/auditwheel repair --wheel-dir dist build/unrepaired/*.whl
	cp build/unrepaired/*.tar.gz dist
	KUBEQTY_PURE=1 $(PIP) wheel --no-deps --no-cache-dir --wheel-dir dist dist/*.tar.gz
	$(BIN)/twine check --strict dist/*

test-dist: dist
	.ci/test-dist $(BIN)/python

# One build serves the sanitizers and the fuzzer. Optimizing it would take longer than their tests.
instrumented: $(BUILT) $(VENV)/.group-build $(VENV)/.group-fuzz
	CC=clang CFLAGS="-O0 -gline-tables-only -fno-sanitize-recover=all \
		-fsanitize=address,undefined,fuzzer-no-link" .ci/build $(BIN)/python instrumented

# CPython keeps memory at exit by design, so leaks are left to tests/test_leaks.py.
# ASan must find libstdc++ when it starts, or it cannot pass on pyarrow's exceptions.
RUNTIME = $$($(BIN)/python -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so
INSTRUMENTED = ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc KUBEQTY_PURE= \
	PYTHONPATH=$(CURDIR)/build/instrumented/lib LD_PRELOAD="$(RUNTIME) libstdc++.so.6"

sanitize: instrumented $(VENV)/.group-test
	$(INSTRUMENTED) $(PYTEST) --capture=sys tests/parsing tests/values tests/test_threads.py \
		$(addprefix tests/cluster/,decode ingest store views) tests/columns/test_columns.py

fuzz: instrumented
	for target in $(or $(TARGETS),scanner json protobuf columns); do \
		$(INSTRUMENTED) $(BIN)/python -m tests.fuzz $$target -seed=1 \
			-max_total_time=$(FUZZ_SECONDS) -verbosity=0 -print_final_stats=1 || exit; \
	done

clean:
	rm -rf $(VENV) build dist src/*.egg-info
	find src -name '*.so' -delete

$(VENV)/.made:
	$(PYTHON) -m venv $(VENV)
	$(PIP) install 'pip>=25.1'
	touch $@

$(VENV)/.group-%: pyproject.toml $(VENV)/.made
	$(PIP) install --group $*
	touch $@

# An extension whose module is no longer compiled would hide that module's source.
$(BUILT): $(VENV)/.made pyproject.toml $(SOURCES)
	for built in $$(find src -name '*.so'); do \
		[ -e $${built%%.*}.pyx ] || [ -e $${built%%.*}.pxd ] || rm $$built; \
	done
	KUBEQTY_PURE= $(PIP) install --editable '.[cli,arrow,devices,prometheus,pydantic]'
	touch $@

$(VENV)/oldest-client: $(VENV)/.made
	$(PIP) install --no-warn-conflicts --target $@ kubernetes==$(OLDEST_CLIENT) 'urllib3==2.3.*'
