# A unit program is tests/unit/test_NAME.c, or the C files of a folder tests/unit/test_NAME/.
# A part outside $(ARCHIVE) adds its objects as further prerequisites of $(BUILD)/tests/test_NAME.

PYTHON := /usr/bin/python3

UNIT_NAMES := $(sort $(basename $(notdir $(wildcard tests/unit/test_*))))
UNIT_SUPPORT := $(BUILD)/obj/unit-support.a
# See tests/unit/support/cases.c.
UNIT_LIBS := -Wl,--wrap=_cmocka_run_group_tests -lcmocka -lm

$(UNIT_SUPPORT): $(call objects,tests/unit/support)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

define unit_program
$(BUILD)/tests/$(1): $(call objects,tests/unit/$(1)) \
	$(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/unit/$(1).c)) $(UNIT_SUPPORT) $(ARCHIVE)
	$$(call link,$$(UNIT_LIBS) $$(LIBS))
endef
$(foreach name,$(UNIT_NAMES),$(eval $(call unit_program,$(name))))
$(BUILD)/tests/test_control_edges: $(BUILD)/obj/control/yodeld/ban_handler.o

$(BUILD)/tests/meter_allocations.so: $(BUILD)/obj/tests/system/meter_allocations.o
	$(call link,-shared)

$(BUILD)/tests/yodeld-metered: $(BUILD)/obj/tests/system/meter_heap.o \
	$(call objects,control/yodeld) $(ARCHIVE)
	$(call link,-Xlinker --wrap=heap_alloc $(LIBS))

.PHONY: unit-programs system-programs test test-all test-unit test-system test-suites
.PHONY: test-set-up coverage
unit-programs: $(addprefix $(BUILD)/tests/,$(UNIT_NAMES))
system-programs: all $(BUILD)/tests/meter_allocations.so $(BUILD)/tests/yodeld-metered

# $(call run_suites,NAMES). The + hands make's job slots to the builds that the script starts.
run_suites = +$(Q)BUILD=$(BUILD) $(PYTHON) tests/suites.py $(1)

test-set-up:
	$(Q)$(INSTALL_DEPS) build run test bench
	$(Q)$(INSTALL_DEPS) dpdk || echo 'Going on without DPDK: its tests will be skipped.'

test: test-set-up ## Install what is missing, then run the tests; PICK='echo and xdp' picks some
	$(call run_suites,unit unit-asan system)

test-all: test-set-up ## Like test, then the slow and lengthy tests, the guest's, the system tests under the sanitizers, and a short fuzz
	$(Q)$(INSTALL_DEPS) slow vm
	$(call run_suites,unit unit-asan system slow lengthy vm system-asan system-tsan fuzz)

coverage: test-set-up ## Run the unit and system tests, and print each folder's line coverage
	$(Q)$(INSTALL_DEPS) coverage
	$(Q)mkdir -p $(BUILD)/coverage && find $(BUILD)/coverage -name '*.gcda' -delete
	$(call run_suites,unit-coverage system-coverage)
	$(Q)$(PYTHON) tests/line_coverage.py $(BUILD)/coverage

test-unit: ## Run the unit tests
	$(call run_suites,unit)

test-system: ## Run the system tests, the slow and lengthy ones aside
	$(call run_suites,system)

test-suites: ## Run the SUITES named, from those in tests/suites.py
	$(call run_suites,$(SUITES))

SOAK_SECONDS ?= 1200

.PHONY: soak
soak: ## As root: 20 minutes of every protocol with churn, loss, reloads and switches; SOAK_SECONDS=60 is shorter
	$(Q)[ "$$(id -u)" = 0 ] || { echo 'The soak loads an XDP program: run `sudo make soak`.'; exit 1; }
	$(Q)$(INSTALL_DEPS) build run dpdk test
	$(Q)$(MAKE) all
	$(Q)BUILD=$(BUILD) PYTHONPATH=tests/system exec $(PYTHON) -m soak $(SOAK_SECONDS)
