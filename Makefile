PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

BUILD_INPUTS := setup.py setup.cfg $(wildcard bin/* stegotools/kernels/*.py stegotools/kernels/*.pxd)

# These files test the commands, the manual or plain Python. The kernels have their tests in the others.
ABOVE_KERNELS := cli_* networks* experiment* api_torch demo examples layers manual_python matrices \
                 metrics nothing_silent own_methods packaging page score streams tutorial

.PHONY: install demo test test-portable floors fuzz lint generated benchmark clean

install: .venv/installed

demo: install
	bash demo/run.sh demo-output

test: install
	$(BIN)/pytest -q -n auto --dist worksteal -rfEs
	@test -e .venv/peers || echo "The tests that need torch or the peers run after: make .venv/peers"

test-portable: install
	STEG_KERNELS=portable $(BIN)/pytest -q -n auto --dist worksteal \
	    $(ABOVE_KERNELS:%=--ignore-glob 'tests/test_%.py')

floors:
	PYTHON=$(PYTHON) bash .ci/check-floors build/floors -n auto

fuzz: install
	$(BIN)/python tests/fuzz.py

lint: install .venv/peers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

generated: install
	$(BIN)/python man/generate.py

benchmark: install .venv/peers
	$(BIN)/python -m benchmarks

clean:
	rm -rf .venv build dist demo-output *.egg-info stegotools/kernels/avx* stegotools/kernels/portable

.venv/pinned: requirements/dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -r $<
	touch $@

.venv/installed: .venv/pinned $(BUILD_INPUTS)
	$(BIN)/python -m pip install -q --no-build-isolation --no-deps -e .
	touch $@

# Tests compare with the peers, and run the networks, where these are installed.
.venv/peers: requirements/peers.txt .venv/pinned
	$(BIN)/python -m pip install -q -r $<
	$(BIN)/python -m pip install -q --no-deps sealwatch==2025.9 timm==1.0.32  # The tests need no torchvision.
	touch $@
