# Each C file has a stamp of its own, so a second run checks only what changed.

SOURCE_FOLDERS := $(wildcard bpf control dataplane deploy tests tls uring)
sources_named = $(sort $(shell find $(SOURCE_FOLDERS) -name '$(1)'))
C_SOURCES := $(call sources_named,*.[ch])
TIDY_STAMPS := $(patsubst %,$(BUILD)/lint/%.ok,$(filter-out %.h %.bpf.c,$(C_SOURCES)))
LINT_CHECKS := lint-format lint-includes lint-shell lint-flake8 lint-mypy lint-tidy

.PHONY: lint lint-checks $(LINT_CHECKS) format
lint: ## Check the format, the static analysis and the direction of includes
	$(Q)$(INSTALL_DEPS) build dpdk test lint
	$(Q)$(MAKE) --keep-going --output-sync lint-checks

lint-checks: $(LINT_CHECKS)

lint-format:
	$(Q)clang-format --dry-run --Werror $(C_SOURCES)

lint-includes:
	$(Q)$(PYTHON) tests/lint/check_includes.py $(C_SOURCES)

lint-shell: $(BUILD)/yodelctl.bash
	$(Q)shellcheck $< .ci/run $(call sources_named,*.sh)

lint-flake8:
	$(Q)$(PYTHON) -m flake8 tests

lint-mypy:
	$(Q)$(PYTHON) -m mypy --cache-dir=$(BUILD)/lint/mypy --no-error-summary tests

lint-tidy: $(TIDY_STAMPS)

# A ninth of the analyzer's default for each function, which costs a quarter of a CPU hour.
TIDY_FLAGS := -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=25000

# The object stands for the file's headers, the generated ones too.
$(BUILD)/lint/%.c.ok: $(BUILD)/obj/%.o .clang-tidy
	$(call say,TIDY)
	@mkdir -p $(@D)
	$(Q)clang-tidy --quiet $*.c -- $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(TIDY_FLAGS)
	@touch $@

# The example includes <yodel.h> as a user's program does.
$(BUILD)/lint/dataplane/client/example/%: ALL_CPPFLAGS += -I dataplane/client

format: ## Format the C files
	$(Q)$(INSTALL_DEPS) lint
	$(Q)clang-format -i $(C_SOURCES)
