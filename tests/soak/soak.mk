# Many clients' jobs, while clients and workers are killed. METALD_DEVICE chooses the device.

JOBS ?= 1000000
KILLS ?= 200
SEED ?= 1
SOAK_CLIENT = $(BUILD)/tests/soak_client
SOAK_OBJECTS := $(call objects,tests/soak)

.PHONY: soak

$(SOAK_CLIENT): $(SOAK_OBJECTS) $(BUILD)/lib/$(SHARED_LINK)
	@mkdir -p $(@D)
	@$(LINK) $(SOAK_OBJECTS) $(USE_LIBRARY) -o $@

soak:
	@config/install-dependencies --tests
	@$(MAKE) --no-print-directory -j$(CORES) programs $(SOAK_CLIENT)
	@python=$$(tests/find-python $(BUILD)/venv) && \
		METALD_BUILD="$(abspath $(BUILD))" PYTHONPATH=tests "$$python" -m soak.driver \
		--jobs $(JOBS) --kills $(KILLS) --seed $(SEED)
