# The Python package's wheel. build_programs.py asks for `wheel-programs`.

.PHONY: wheel wheel-programs

# On Linux the wheel also carries the libraries that the programs need. Unlike RUNPATH, the older
# RPATH counts for what those need in turn.
ifneq ($(SYSTEM),Darwin)
WHEEL_LDFLAGS = -Wl,--disable-new-dtags,-rpath,\$$$$ORIGIN/../lib
endif

# The same objects, linked again.
wheel-programs: programs
	@mkdir -p $(BUILD)/wheel
	@test -e $(BUILD)/wheel/objects || ln -s ../objects $(BUILD)/wheel/objects
	@$(MAKE) --no-print-directory programs BUILD=$(BUILD)/wheel \
		LDFLAGS='$(LDFLAGS) $(WHEEL_LDFLAGS)'

wheel:
	@config/install-dependencies
	@METALD_BUILD="$(abspath $(BUILD))" $(or $(PYTHON),python3) -m pip wheel --quiet --no-deps \
		--wheel-dir $(BUILD)/wheels ./client/python
	@ls $(BUILD)/wheels/metald-*.whl
