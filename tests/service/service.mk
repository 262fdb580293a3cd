# The stand-in for launchd's one function. macOS has the real one, and its tests are skipped there.
ifneq ($(SYSTEM),Darwin)
SERVICE_STANDINS := $(BUILD)/tests/fake-launchd/liblaunch.so
endif

# Without CFLAGS: it is also preloaded into the compiler, which must not get a sanitizer.
$(BUILD)/tests/fake-launchd/liblaunch.so: tests/service/fake_launch.c
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) -fPIC -shared $< -o $@
