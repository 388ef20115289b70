# Setting up, running, installing and packaging.

INSTALL_DEPS := deploy/install-deps.sh

# These goals install what they need, and then start a second make, which finds it.
SET_UP_GOALS := run cluster demo test test-all coverage bench lint format deb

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

.PHONY: run
run: export HOW_TO_TALK := $(HOW_TO_TALK)
run: ## Install what is missing, DPDK aside, then build and start yodeld with ARGS
	$(Q)$(INSTALL_DEPS) build run
	$(Q)pkg-config --exists libdpdk || \
		echo 'Building without DPDK. For dpdk mode, run `$(INSTALL_DEPS) dpdk` first.'
	$(Q)$(MAKE) all
	$(Q)echo "$$HOW_TO_TALK"
	$(Q)exec $(BUILD)/yodeld $(ARGS)

.PHONY: cluster
cluster: ## Like run, but three nodes that share their rooms through three NATS servers
	$(Q)$(INSTALL_DEPS) build run cluster
	$(Q)$(MAKE) all
	$(Q)exec deploy/cluster/run.sh $(BUILD)

PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr,$(PREFIX)),,$(PREFIX))/etc
DOCDIR := $(PREFIX)/share/doc/yodel
MANUAL_PAGES := $(patsubst deploy/%.in,$(BUILD)/%,$(wildcard deploy/man/*.in))
# That of the last commit, so that a build can be repeated.
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || stat -c %Y Makefile)
source_date = $$(date -u -d @$(SOURCE_DATE_EPOCH) $(1))

# $(call install_as,FILE,PATH), and $(call install_filled,TEMPLATE,PATH), which fills in the folders.
install_as = install -D -m 644 $(1) '$(DESTDIR)$(2)'
install_filled = sed 's|@BINDIR@|$(PREFIX)/bin|g; s|@SYSCONFDIR@|$(SYSCONFDIR)|g; s|@DOCDIR@|$(DOCDIR)|g' \
	$(1) | $(call install_as,/dev/stdin,$(2))

.PHONY: install install-programs install-service install-docs manual deb deb-packages
install: install-programs install-service install-docs ## Install it all under PREFIX, in DESTDIR

# yodeld looks for its DPDK module in ../lib/yodel from its own folder.
install-programs: all
	install -D -t '$(DESTDIR)$(PREFIX)/bin' \
		$(addprefix $(BUILD)/,yodeld yodelctl yodel yodel-bench)
	$(call install_as,$(BUILD)/yodelctl.bash,$(PREFIX)/share/bash-completion/completions/yodelctl)
	$(if $(DPDK_MODULE),install -D -m 644 -t '$(DESTDIR)$(PREFIX)/lib/yodel' $(DPDK_MODULE))

# A configuration that is there already is the operator's.
install-service:
	test -e '$(DESTDIR)$(SYSCONFDIR)/yodel/yodel.ini' || \
		$(call install_as,deploy/yodel.ini,$(SYSCONFDIR)/yodel/yodel.ini)
	$(call install_filled,deploy/systemd/yodel.service.in,$(PREFIX)/lib/systemd/system/yodel.service)
	$(call install_as,deploy/systemd/sysusers.conf,$(PREFIX)/lib/sysusers.d/yodel.conf)
	$(call install_as,deploy/systemd/tmpfiles.conf,$(PREFIX)/lib/tmpfiles.d/yodel.conf)

define install_page
	$(call install_filled,$(1),$(PREFIX)/share/man/man$(subst .,,$(suffix $(1)))/$(notdir $(1)))

endef

install-docs: manual
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)' docs/*.*
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)/examples' deploy/yodel.ini deploy/examples/*
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)/examples/prometheus' \
		$(filter-out %_test.yml,$(wildcard deploy/prometheus/*))
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)/examples/cluster' \
		deploy/cluster/nats.conf deploy/cluster/yodel.ini
	$(foreach page,$(MANUAL_PAGES),$(call install_page,$(page)))

manual: $(MANUAL_PAGES)
# Tests that install may run at the same time, so they must find nothing left to build.
system-programs: manual

# Lines are neither justified nor hyphenated, which would break up keys and paths.
$(BUILD)/man/%: deploy/man/%.in deploy/man/page.sh $(wildcard deploy/man/*.awk) \
	$(addprefix $(BUILD)/,yodeld yodelctl yodel yodel-bench tools/refresh-page)
	$(call say,MAN)
	@mkdir -p $(@D)
	$(Q)printf '.TH %s %s %s "Yodel $(VERSION)"\n.nr HY 0\n.ds AD l\n.nh\n.ad l\n' \
		$$(echo $(basename $*) | tr a-z A-Z) $(subst .,,$(suffix $*)) $(call source_date,+%F) >$@
	$(Q)deploy/man/page.sh $(BUILD) <$< >>$@

DEB_VERSION ?= $(VERSION)
DEB_FOLDER ?= $(BUILD)/deb
DEB_TREE = $(DEB_FOLDER)/tree

deb: ## Install what is missing, then build Debian packages in build/deb
	$(Q)$(INSTALL_DEPS) build dpdk deb
	$(Q)$(MAKE) deb-packages

# debhelper wants debian/ at the top of a tree, so it gets a tree with only that and what to pack.
deb-packages:
	$(Q)rm -rf '$(DEB_TREE)' && mkdir -p '$(DEB_TREE)' && cp -r deploy/debian '$(DEB_TREE)'
	$(Q)$(MAKE) --silent install PREFIX=/usr SYSCONFDIR=/etc DESTDIR='$(DEB_TREE)/staged' \
		LIBDIR=/usr/lib/$$(dpkg-architecture --query DEB_HOST_MULTIARCH)
	$(Q)cp LICENSE '$(DEB_TREE)/debian/copyright'
	$(Q)sed "s/@DEB_VERSION@/$(DEB_VERSION)/; s/@DATE@/$(call source_date,-R)/" \
		deploy/debian/changelog.in >'$(DEB_TREE)/debian/changelog'
	$(Q)cd '$(DEB_TREE)' && MAKEFLAGS= DH_QUIET=$(if $(V),,1) debian/rules binary
