# Setting up, running and installing.

PREFIX ?= /usr/local
INSTALL_DEPS := deploy/install-deps.sh

# These goals install what they need, and then start a second make, which finds it.
SET_UP_GOALS := run demo test test-all bench lint format

# Any other goal that compiles says what is missing, which a compiler's error would not.
ifneq ($(filter-out $(SET_UP_GOALS) clean help,$(or $(MAKECMDGOALS),all)),)
MISSING := $(shell $(INSTALL_DEPS) --list build)
ifneq ($(MISSING),)
$(error These Debian packages are missing: $(MISSING). `make run` or `$(INSTALL_DEPS) build` \
	installs them)
endif
endif

define HOW_TO_TALK

Starting yodeld; Ctrl-C stops it. With the default listeners, in other terminals:
  nc 127.0.0.1 9002                        chat: type /join lobby in two of them, then talk
  curl 127.0.0.1:9080/rooms/lobby -d hi    publish there; with -N in place of -d hi, follow it
  redis-cli -p 6380 subscribe lobby        the same room, for Redis clients
  nc 127.0.0.1 9000                        echo
  $(BUILD)/yodelctl                           status; --help lists the other commands
The chat page is at http://127.0.0.1:9080/

endef

.PHONY: run install
run: export HOW_TO_TALK := $(HOW_TO_TALK)
run: ## Install what is missing, DPDK aside, then build and start yodeld with ARGS
	$(Q)$(INSTALL_DEPS) build run
	$(Q)pkg-config --exists libdpdk || \
		echo 'Building without DPDK. For dpdk mode, run `$(INSTALL_DEPS) dpdk` first.'
	$(Q)$(MAKE) all
	$(Q)echo "$$HOW_TO_TALK"
	$(Q)exec $(BUILD)/yodeld $(ARGS)

# yodeld looks for its DPDK module in ../lib/yodel from its own folder.
install: all install-libyodel ## Install the programs and libyodel under PREFIX, in DESTDIR
	install -D -t '$(DESTDIR)$(PREFIX)/bin' \
		$(addprefix $(BUILD)/,yodeld yodelctl yodel yodel-bench)
	$(if $(DPDK_MODULE),install -D -m 644 -t '$(DESTDIR)$(PREFIX)/lib/yodel' $(DPDK_MODULE))
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/doc/yodel' deploy/yodel.ini docs/*.md
