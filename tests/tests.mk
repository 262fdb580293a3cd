# The Makefile's targets for tests, benchmarks and linters.

TEST_PROGRAMS := $(patsubst tests/clients/%.c,$(BUILD)/tests/%,$(wildcard tests/clients/*.c))
ifneq ($(SYSTEM),Darwin)
TEST_PROGRAMS += $(BUILD)/tests/fake-cuda/libcuda.so.1
endif

BENCH := $(call objects,tests/bench) $(addprefix $(BUILD)/objects/daemon/,\
	backends/cuda/driver.o backends/cuda/nvrtc.o support/symbols.o)
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

.PHONY: test-programs

test-programs: all $(TEST_PROGRAMS)

$(BUILD)/tests/%: $(BUILD)/objects/tests/clients/%.o $(BUILD)/lib/$(SHARED_LINK)
	@mkdir -p $(@D)
	@$(LINK) $< $(USE_LIBRARY) -o $@

$(BUILD)/tests/fake-cuda/libcuda.so.1: $(BUILD)/objects/tests/support/fake_cuda.o
	@mkdir -p $(@D)
	@$(LINK) -shared $< -o $@

test:
	@config/install-dependencies --tests
	@$(MAKE) --no-print-directory -j$(CORES) test-programs
	@python=$$(tests/find-python $(BUILD)/venv) && \
		METALD_BUILD="$(abspath $(BUILD))" "$$python" -m pytest -c tests/pytest.ini $(TESTS)

sanitize:
	@$(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitized CFLAGS="-O1 -g $(SANITIZERS)"

# The baseline that the CPU device has to match.
$(BUILD)/objects/tests/bench/plain_loop.o: override CFLAGS += -O3

$(BUILD)/tests/bench: $(BENCH) $(PROTO) $(BUILD)/lib/$(SHARED_LINK)
	@mkdir -p $(@D)
	@$(LINK) $(BENCH) $(PROTO) $(USE_LIBRARY) $(call libraries,$(MSGPACK)) -o $@

bench:
	@config/install-dependencies
	@$(MAKE) --no-print-directory -j$(CORES) programs $(BUILD)/tests/bench
	@$(BUILD)/tests/bench

lint:
	@tests/lint/check $(LANGUAGE) $(PACKAGE_FLAGS)

format:
	@tests/lint/check --format
