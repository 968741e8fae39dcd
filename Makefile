PYTHON ?= python3
BIN := .venv/bin
PYTEST_OPTIONS := -q -n auto --maxprocesses 4 --dist loadgroup
PYTEST := $(BIN)/pytest $(PYTEST_OPTIONS)
TRIALS ?= 1000

.PHONY: setup demo lint test test-floors test-full simulate bench

setup: .venv/.base
	@scripts/system-packages pango

demo: setup
	$(BIN)/cmx-report run configs/cancer.yaml

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	@scripts/system-packages pango openssl
	$(PYTEST)

test-floors: .tools/floors/.ready
	@scripts/system-packages pango openssl
	.tools/floors/bin/pytest $(PYTEST_OPTIONS) -m "not full"

test-full: test-floors .venv/.full .tools/verapdf/bin/verapdf .tools/r/.ready .tools/geckodriver/bin/geckodriver \
		.tools/axe/node_modules/axe-core/axe.min.js
	@scripts/system-packages pango fonts chromium firefox java poppler postgres mariadb
	RSCRIPT="$(CURDIR)/.tools/r/bin/Rscript" \
	PATH="$$PATH:$$(ls -d /usr/lib/postgresql/*/bin 2>/dev/null | tail -1):$(CURDIR)/.tools/verapdf/bin" $(PYTEST) -m "full or slow"

simulate: .venv/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/simulate.py --trials $(TRIALS) $(PARTS)

bench: .venv/.full .tools/peers/.ready
	@scripts/system-packages pango java
	$(BIN)/python benchmarks/bench.py --peers .tools/peers/bin/python $(PARTS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	@touch $@

.tools/floors/.ready: pyproject.toml scripts/floors.py
	$(PYTHON) -m venv .tools/floors
	$(PYTHON) scripts/floors.py > .tools/floors/pins.txt
	.tools/floors/bin/python -m pip install -q -c .tools/floors/pins.txt -e '.[dev]'
	@touch $@

# Evidently needs an older pandas than the tests do, so the peers have an environment of their own.
.tools/peers/.ready: benchmarks/peers.txt
	$(PYTHON) -m venv .tools/peers
	.tools/peers/bin/python -m pip install -q -r $<
	@touch $@

.tools/verapdf/bin/verapdf:
	@command -v micromamba >/dev/null || { echo "Install micromamba: it fetches veraPDF from conda-forge." >&2; exit 2; }
	micromamba create -y -q -p $(CURDIR)/.tools/verapdf -c conda-forge verapdf

# Debian has Firefox, but not its WebDriver.
.tools/geckodriver/bin/geckodriver:
	@command -v micromamba >/dev/null || { echo "Install micromamba: it fetches geckodriver from conda-forge." >&2; exit 2; }
	micromamba create -y -q -p $(CURDIR)/.tools/geckodriver --override-channels -c conda-forge geckodriver

# Debian has no PropCIs.
.tools/r/.ready:
	@command -v micromamba >/dev/null || { echo "Install micromamba: it fetches R from conda-forge." >&2; exit 2; }
	micromamba create -y -q -p $(CURDIR)/.tools/r --override-channels -c conda-forge r-proc r-propcis r-survey r-metafor
	@touch $@

.tools/axe/node_modules/axe-core/axe.min.js:
	@scripts/system-packages npm
	npm install --silent --no-audit --no-fund --prefix .tools/axe axe-core@4
