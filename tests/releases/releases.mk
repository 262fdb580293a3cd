# Records what this release promises, for the tests beside this file to hold later builds to.

.PHONY: record-release

record-release: programs
	@python=$$(tests/find-python $(BUILD)/venv) && \
		METALD_BUILD="$(abspath $(BUILD))" PYTHONPATH=tests "$$python" -m releases.record
