# The fuzzer is one program. It needs clang and its own instrumented build of the product.

# Nothing that depends on addresses may steer the fuzzer, or a seeded run would not repeat itself.
# That rules out the stack's depth, and the branches that these files take.
FUZZ_UNGUIDED := $(addprefix $(BUILD)/obj/dataplane/,base/heap.o base/table.o core/glob_index.o)
$(FUZZ_UNGUIDED): SANITIZER_FLAGS += $(if $(findstring fuzzer,$(SANITIZE)),-fno-sanitize=fuzzer-no-link)
FUZZ_BUILD := BUILD=$(BUILD)/fuzz CC=clang SANITIZE=address,undefined,fuzzer-no-link \
	CFLAGS='-O1 -g1 -fno-sanitize-coverage=stack-depth'
# See tests/fuzz/heap_guard.c.
FUZZ_LIBS := -fsanitize=fuzzer -Wl,--wrap=heap_alloc,--wrap=heap_size_of -lcmocka

$(BUILD)/fuzzer: $(call objects,tests/fuzz) $(BUILD)/obj/tests/unit/test_presence/fleet.o \
	$(addprefix $(BUILD)/obj/tests/unit/support/,rig.o frames.o) $(ARCHIVE)
	$(call link,$(FUZZ_LIBS) $(LIBS))

.PHONY: fuzz fuzz-program
fuzz-program:
	$(Q)$(MAKE) $(FUZZ_BUILD) $(BUILD)/fuzz/fuzzer

fuzz: ## Fuzz each parser for ten minutes; ARGS='--seconds 60 resp http' picks the time and the targets
	$(Q)$(INSTALL_DEPS) build test
	$(Q)$(MAKE) fuzz-program
	$(Q)BUILD=$(BUILD) $(PYTHON) tests/fuzz/fuzzing.py $(ARGS)
