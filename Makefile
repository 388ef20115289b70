# `make help` lists the targets. Each part that needs rules of its own has a build.mk.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
# Such as address,undefined. Give a sanitized build a BUILD folder of its own.
SANITIZE ?=
# A newer compiler's new warnings must not stop a user's build, so they are errors only in CI.
WERROR ?= $(CI)

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += --jobs=$(shell nproc)
endif
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wvla -Wwrite-strings $(if $(WERROR),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)

# A packager's flags come after these, and so win. Fortifying needs the optimiser, and would hide
# calls from a sanitizer.
OPTIMISED = $(filter-out -O0,$(lastword $(filter -O%,$(CFLAGS))))
FORTIFY = $(if $(SANITIZE)$(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),, \
	$(if $(OPTIMISED),-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3))
ARCHITECTURE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
CONTROL_FLOW_x86_64 := -fcf-protection
CONTROL_FLOW_aarch64 := -mbranch-protection=standard
HARDENING = $(FORTIFY) -fstack-protector-strong -fstack-clash-protection $(CONTROL_FLOW_$(ARCHITECTURE))
LINK_HARDENING := -Wl,-z,relro,-z,now,-z,noexecstack

ALL_CPPFLAGS = -D_GNU_SOURCE -DYODEL_VERSION='"$(VERSION)"' -iquote . -iquote dataplane \
	-isystem $(BUILD)/generated $(CPPFLAGS)
ALL_CFLAGS = -std=gnu17 -pthread -fPIC -fvisibility=hidden -fno-omit-frame-pointer $(WARNINGS) \
	$(HARDENING) $(SANITIZER_FLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Wl,--as-needed $(LINK_HARDENING) $(SANITIZER_FLAGS) $(LDFLAGS)

# Only yodeld is optimised at link time, which takes a while; LTO= skips it. The objects also hold
# ordinary code, for all else that links them, and only gcc can make those.
LTO ?= $(if $(SANITIZE),,$(shell $(CC) -v 2>&1 | grep '^gcc version'))
LTO_FLAGS := $(if $(LTO),-flto=auto -ffat-lto-objects)

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $@)
# $(call objects,FOLDERS): an object for each C file in them, BPF programs aside.
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %.bpf.c,$(wildcard $(1:=/*.c))))

# $(call link,FLAGS): links the target from its prerequisites.
define link
	$(call say,LINK)
	@mkdir -p $(@D)
	$(Q)$(CC) $(if $(filter -shared,$(1)),,-pie) $(if $(filter -flto%,$(1)),,-fno-lto) \
		$(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(1)
endef

$(BUILD)/obj/%.o: %.c Makefile
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(LTO_FLAGS) $(ALL_CFLAGS) -MD -MP -c -o $@ $<

# Every program and unit test takes what it needs from this one archive.
PARTS := $(addprefix dataplane/,base filter core proto proto/* packet xsk worker cluster) bpf tls uring control \
	control/bypass control/config control/doctor control/log control/nic control/rpc \
	control/trace control/upgrade
ARCHIVE := $(BUILD)/obj/parts.a
LIBS := -luring -lxdp -lbpf -lssl -lcrypto -ljwt -ljansson -linih -lmnl -lnuma -lcap -lsystemd -lnats

$(ARCHIVE): $(call objects,$(PARTS))
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

.PHONY: all clean help
all: ## Build the programs and libyodel, and the DPDK module if DPDK is installed

clean: ## Remove what was built
	rm -rf $(BUILD)

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | sort | expand -t 18

include $(wildcard */build.mk */*/build.mk dataplane/proto/*/build.mk dataplane/proto/*/*/build.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
