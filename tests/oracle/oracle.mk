# Kernels that tinygrad writes in Metal, against what its own CPU device makes of them.

ORACLE_SEED ?= 0
ORACLE_PROGRAMS ?= 72
ORACLE_CASES ?= $(BUILD)/oracle/cases
ORACLE_CC ?= clang-19
TINYGRAD = 0.14.0
ORACLE_VENV = $(BUILD)/oracle/venv-$(TINYGRAD)

.PHONY: check-oracle oracle-cases oracle-replay

$(ORACLE_VENV)/installed:
	@python3 -m venv $(@D)
	@$(@D)/bin/pip install --quiet tinygrad==$(TINYGRAD) numpy
	@touch $@

oracle-cases: $(ORACLE_VENV)/installed
	@DEV=CPU CC=$(ORACLE_CC) CACHELEVEL=0 PARALLEL=0 $(ORACLE_VENV)/bin/python -B \
		tests/oracle/generate.py "$(ORACLE_CASES)" $(ORACLE_SEED) $(ORACLE_PROGRAMS)

oracle-replay:
	@METALD_ORACLE_CASES="$(abspath $(ORACLE_CASES))" \
		$(MAKE) --no-print-directory test TESTS=tests/oracle/replay.py

check-oracle: oracle-cases
	@$(MAKE) --no-print-directory oracle-replay
