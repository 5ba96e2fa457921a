# Every target sets up what it needs in .venv. It takes Python 3.11 or later; with a C++20 compiler it is fast.
PYTHON ?= python3
VENV ?= .venv
RUN := $(VENV)/bin/python -m
NATIVE := $(wildcard native/*)

.PHONY: demo docs test test-versions test-oldest test-newest test-clang sanitize fuzz check-install lint format bench clean

demo: $(VENV)/.textgauge
	$(RUN) textgauge score examples/translation/careful.txt examples/translation/hasty.txt \
		-r examples/translation/reference.txt -m bleu -m chrf
	$(RUN) textgauge score examples/summaries.jsonl -m rouge1 -m rougeL:stem=true --by topic

test: $(VENV)/.test
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(RUN) pytest --numprocesses 2 --dist loadfile $(ARGS)

test-versions: test-oldest test-newest

test-oldest test-newest test-clang: test-%: $(VENV)/.environments
	PYTHONDONTWRITEBYTECODE= $(VENV)/bin/python scripts/check_environment.py $* $(ARGS)

sanitize: $(VENV)/.test
	VENV=$(VENV) scripts/sanitize.sh $(ARGS)

fuzz: $(VENV)/.test
	$(RUN) fuzz $(ARGS)

check-install: $(VENV)/.test
	$(VENV)/bin/python scripts/check_install.py $(WAYS)

lint: $(VENV)/.lint
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/python scripts/check_circles.py
	$(VENV)/bin/clang-format --dry-run --Werror $(NATIVE)

format: $(VENV)/.lint
	$(VENV)/bin/clang-format -i $(NATIVE)
	$(RUN) ruff check --fix-only --quiet .
	$(RUN) ruff format .

docs: $(VENV)/.test
	$(RUN) scripts.build_docs

bench: $(VENV)/.test
	$(RUN) benchmarks $(ARGS)

clean:
	rm -rf $(VENV) build

$(VENV)/.pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "textgauge needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(RUN) pip install --quiet 'pip>=25.1'
	@touch $@

$(VENV)/.textgauge: $(VENV)/.pip pyproject.toml CMakeLists.txt $(NATIVE)
	$(RUN) pip install --quiet --editable .
	$(RUN) textgauge --version
	@touch $@

$(VENV)/.test: $(VENV)/.pip pyproject.toml CMakeLists.txt $(NATIVE)
	$(RUN) pip install --quiet --editable '.[all]' --group test
	$(RUN) textgauge --version
	@touch $(VENV)/.textgauge $@

$(VENV)/.environments: $(VENV)/.pip pyproject.toml
	$(RUN) pip install --quiet --group environments
	@touch $@

$(VENV)/.lint: $(VENV)/.test
	$(RUN) pip install --quiet --group lint
	@touch $@
