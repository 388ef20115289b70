# yodel-bench, and the runs behind docs/performance.md.

$(BUILD)/yodel-bench: $(call objects,tests/bench tests/bench/raw dataplane/xsk) \
	$(addprefix $(BUILD)/obj/dataplane/packet/,udp_build.o checksum.o) \
	$(BUILD)/obj/control/bypass/interface.o \
	$(BUILD)/libyodel.a $(BUILD)/obj/client-parts.a
	$(call link,-luring -lxdp -lbpf -ljansson -lssl -lcrypto)

$(BUILD)/obj/tests/bench/raw/xdp.o: $(BUILD)/generated/bench_replies.skel.h
# Without it, a prefetch for writing only reads, and leaves the line shared with the server.
$(BUILD)/obj/tests/bench/raw/raw.o: ALL_CFLAGS += $(if $(filter x86_64,$(ARCHITECTURE)),-mprfchw)

all: $(BUILD)/yodel-bench

$(BUILD)/peers/epoll-echo: $(BUILD)/obj/tests/bench/peers/epoll_echo.o
	$(call link)

$(BUILD)/peers/asio-echo: tests/bench/peers/asio_echo.cpp
	$(call say,CXX)
	@mkdir -p $(@D)
	$(Q)$(CXX) -std=c++17 -O2 -DNDEBUG -Wall -Wextra -pthread -o $@ $< -lssl -lcrypto

$(BUILD)/core-bench: $(call objects,tests/bench/core) $(ARCHIVE)
	$(call link,$(LIBS))

.PHONY: bench bench-peers
bench-peers: $(BUILD)/core-bench $(addprefix $(BUILD)/peers/,epoll-echo asio-echo)

# The test of `make bench` does not run under a sanitizer.
system-programs: $(if $(SANITIZE),,bench-peers)

bench: ## As root: install the peers, and measure Yodel beside them; ARGS=--help lists the options
	$(Q)$(INSTALL_DEPS) build bench >&2
	$(Q)$(MAKE) all bench-peers >&2
	$(Q)BUILD=$(BUILD) PYTHONPATH=tests/bench:tests/system $(PYTHON) -m figures $(ARGS)
