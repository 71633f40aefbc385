PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# Two processes of one thread each: most tests are too small to use a second.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

.PHONY: install demo test test-slow test-k2 lint bench gpu

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/python train.py +experiment=lombard_matched

test: install
	$(PYTEST) -m 'not slow'

test-slow: install
	$(PYTEST) -m slow

test-k2:
	.ci/install-k2
	LOMBARD_REQUIRE_K2=1 .venv-k2/bin/python -m pytest tests/search

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# One at a time, and all of them even if one misses its target.
bench: install
	.ci/install-kaldi
	.ci/install-k2
	.ci/install-dlib
	status=0; \
	for name in recipe signal_chain 'studies growth' accuracy rooms digits dictation words \
		lips audiovisual synthesis network_step commands sizes; do \
		$(BIN)/python -m benchmarks.$$name || status=1; \
	done; \
	.venv-k2/bin/python -m benchmarks.search && exit $$status

gpu: install
	$(BIN)/python -c 'import torch; print(torch.cuda.get_device_name())'
	$(BIN)/python -m pytest -m cuda
	status=0; \
	for name in 'search --device cuda' 'signal_chain --device cuda' 'studies table' \
		'network_step cuda'; do \
		$(BIN)/python -m benchmarks.$$name || status=1; \
	done; \
	exit $$status
