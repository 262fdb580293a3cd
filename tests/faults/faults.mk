# The shim that makes system calls fail. It is preloaded, which macOS does in another way.

ifneq ($(SYSTEM),Darwin)
FAULT_SHIM = $(BUILD)/tests/faults/shim.so
endif

# Without CFLAGS: the daemon's compiler inherits the preload, and cannot bear a sanitizer.
$(BUILD)/tests/faults/shim.so: tests/faults/shim.c
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) -O1 -fPIC -shared $< $(DL) -o $@
