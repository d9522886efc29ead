PYTHON ?= python3
# `make compat` needs these two as well.
PYTHON_oldest ?= python3.10
PYTHON_newest ?= python3.13
PYTHON_clients ?= $(PYTHON)

BIN = .venv/bin
CORE = tests/test_against_gensim.py tests/test_kernels.py tests/test_models.py tests/test_saving.py \
       tests/test_inference.py tests/test_torch_kernel.py tests/test_patch.py compat/test_old_models.py \
       tests/test_package.py::test_gensims_own_tests_on_worker_processes

.PHONY: test demo compat

test: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 tests compat/test_old_models.py

demo: .venv/ready
	$(BIN)/python examples/demo.py

compat: .venv/ready .envs/oldest/ready .envs/newest/ready .envs/clients/ready
	$(BIN)/pytest -q -rP compat/test_gensim_suite.py compat/test_versions.py tests/test_accuracy.py
	.envs/oldest/bin/python -m pytest -q $(CORE)
	.envs/newest/bin/python -m pytest -q $(CORE)
	.envs/clients/bin/python -m pytest -q -rP compat/test_clients.py

.venv/ready: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]'
	touch $@

.envs/%/ready: setup.cfg compat/%.txt
	$(PYTHON_$*) -m venv .envs/$*
	.envs/$*/bin/python -m pip install -q -r compat/$*.txt -e '.[test]'
	touch $@
