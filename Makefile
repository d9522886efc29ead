PYTHON ?= python3
# `make compat` needs these two as well.
PYTHON_oldest ?= python3.10
PYTHON_newest ?= python3.13
PYTHON_clients ?= $(PYTHON)

BIN = .venv/bin
# What must pass on any system, with or without torch.
PORTABLE = tests/models/test_against_gensim.py tests/models/test_fasttext.py tests/models/training/test_inference.py \
           tests/models/vocabulary/test_scan.py tests/kernels/test_hot_rows.py tests/kernels/test_sampling.py \
           tests/corpus/text/test_lexicon.py tests/test_released_files.py \
           tests/test_phrases.py tests/vectors/test_neighbours.py tests/files/test_vector_files.py \
           tests/inputs/test_parts.py tests/inputs/test_cached.py tests/vectors/test_means.py \
           tests/system/test_rival_saves.py::test_savers_on_threads_all_succeed_and_one_wins_whole \
           tests/system/test_rival_saves.py::test_savers_in_processes_all_succeed
# And on Linux with torch.
CORE = $(PORTABLE) tests/kernels/test_compiled.py tests/kernels/test_torch.py tests/models/test_classes.py \
       tests/files/test_saving.py tests/test_patching.py tests/engine/test_weights.py \
       tests/engine/test_trainer.py compat/test_old_models.py
PLATFORMS = conda-3.11 conda-3.14 arm windows

.PHONY: test lint kernels portable demo compat platforms figures

# Tests start hundreds of interpreters, which must not each compile what they import. pip leaves that to the first.
unexport PYTHONDONTWRITEBYTECODE

test: .venv/ready
	$(MAKE) -j 2 lint kernels
	$(BIN)/pytest -q -n 2 --dist worksteal -m 'not slow' tests compat/test_old_models.py

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

kernels: .venv/ready
	$(BIN)/python -m gensim_torchwild --compile

# In whichever environment is active.
portable:
	python -m pytest -q $(PORTABLE)

demo: .venv/ready
	$(BIN)/python examples/demo.py

compat: kernels .envs/oldest/ready .envs/newest/ready .envs/clients/ready
	$(BIN)/pytest -q -n 2 --dist worksteal -m slow tests
	$(BIN)/pytest -q -rP -n 2 --dist worksteal compat/test_gensim_suite.py compat/test_versions.py \
	    compat/test_campaign.py compat/test_facebook.py compat/test_image.py
	.envs/oldest/bin/python -m pytest -q -n 2 $(CORE)
	.envs/newest/bin/python -m pytest -q -n 2 $(CORE)
	.envs/clients/bin/python -m pytest -q -rP -n 2 compat/test_clients.py compat/test_dask.py

# Every table of docs/performance.md. DATA holds the corpora, and RIVALS is a Python with the other node2vec programs.
# A suite with a row that does not pass has still printed its table, so the other goes on.
BENCH = $(BIN)/python -m benchmarks
figures: kernels
	$(BENCH).scripts $(DATA)
	$(BENCH).readers $(DATA)
	$(BENCH).tokenising $(DATA)
	$(BENCH).reruns $(DATA)
	$(BENCH).forms $(DATA)
	$(BENCH).calls $(DATA)
	$(BENCH).graphs $(DATA) --rivals "$(RIVALS)"
	$(BENCH).graph_recipes $(DATA)
	$(BENCH).baskets $(DATA)
	$(BENCH).methods $(DATA)
	$(BENCH).compare $(DATA) --cases dbow dm concat cbow cbow_300 cbow_hs skipgram fasttext
	$(BENCH).options $(DATA)
	$(BENCH).distributed $(DATA)
	$(BENCH).scale $(DATA)
	-$(BENCH).sweep --draw 102
	-$(BENCH).accuracy $(DATA) --draw 102

docs/speed.svg: docs/performance.md
	$(BENCH).chart

platforms: $(PLATFORMS:%=platform-%)

platform-conda-%: .envs/conda-%/python
	$< -m pytest -q $(PORTABLE) tests/engine/test_trainer.py \
	    tests/engine/processes/test_places.py::test_shared_memory_is_private_and_nameless

platform-windows: .envs/windows/python
	$< -m pytest -q -p no:cacheprovider $(PORTABLE)

# Under qemu each mode takes minutes to compile, so only two are compared with gensim.
platform-arm: .envs/arm/python
	$< -m pytest -q -p no:cacheprovider --timeout=3000 tests/models/test_against_gensim.py \
	    tests/corpus/text/test_lexicon.py -k 'skipgram or cbow or lexicon'

.PRECIOUS: .envs/conda-%/python
.envs/conda-%/python: compat/platforms/conda.sh
	$< $(@D) $*

.envs/arm/python .envs/windows/python: .envs/%/python: compat/platforms/%.sh compat/platforms/without_torch.txt
	$< $(@D)

.venv/ready: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --no-compile -c constraints.txt -e '.[dev]'
	touch $@

.envs/%/ready: setup.cfg compat/%.txt
	$(PYTHON_$*) -m venv .envs/$*
	.envs/$*/bin/python -m pip install -q -r compat/$*.txt -e '.[test]'
	touch $@
