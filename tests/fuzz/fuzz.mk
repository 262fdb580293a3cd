# libFuzzer on the decoder, the binder, the configuration and the rewriter. What it learns stays
# in the build's folder for the next run, and so does an input that fails.

FUZZ_SECONDS ?= 20
FUZZ_TARGETS ?= decoder binder config rewriter
FUZZ_CC ?= clang-19
FUZZ_BUILD = $(BUILD)/fuzz
FUZZED := $(filter-out %/daemon/main.o,$(DAEMON)) $(PROTO) $(BUILD)/embedded.o \
	$(BUILD)/objects/tests/fuzz/signatures.o

.PHONY: fuzz

$(BUILD)/tests/fuzz-rewriter: override LDFLAGS += -Wl,--wrap=msl_preprocess
$(BUILD)/tests/fuzz-rewriter: $(BUILD)/objects/tests/fuzz/token_mutator.o

$(BUILD)/tests/fuzz-%: $(BUILD)/objects/tests/fuzz/%.o $(FUZZED)
	@mkdir -p $(@D)
	@echo "  link    $@"
	@$(LINK) -fsanitize=fuzzer $^ $(call libraries,$(DAEMON_PACKAGES)) $(SQLITE) -o $@

fuzz:
	@config/install-dependencies --tests
	@$(MAKE) --no-print-directory -j$(CORES) BUILD=$(FUZZ_BUILD) CC=$(FUZZ_CC) \
		CFLAGS="-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link" \
		$(addprefix $(FUZZ_BUILD)/tests/fuzz-,$(FUZZ_TARGETS))
	@python=$$(tests/find-python $(BUILD)/venv) && \
		PYTHONPATH=tests "$$python" tests/fuzz/seeds.py $(FUZZ_BUILD)/corpus
	@set -e; for target in $(FUZZ_TARGETS); do \
		log=$(FUZZ_BUILD)/$$target.log; \
		$(FUZZ_BUILD)/tests/fuzz-$$target -max_total_time=$(FUZZ_SECONDS) -timeout=20 -use_value_profile=1 \
			-artifact_prefix=$(FUZZ_BUILD)/$$target- $(FUZZ_BUILD)/corpus/$$target 2>$$log || \
			{ tail -n 80 $$log; exit 1; }; \
		echo "$$target: $$(tail -n 1 $$log)"; \
	done
