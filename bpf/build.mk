# BPF programs are compiled against the UAPI headers alone, and embedded as libbpf skeletons.

CLANG ?= clang
# Debian keeps it in /usr/sbin, which is not on an ordinary user's path.
BPFTOOL ?= PATH="$$PATH:/usr/sbin" bpftool
BPF_CFLAGS = -target bpf -O2 -g -Wall -Wextra $(if $(WERROR),-Werror) -iquote . \
	-iquote dataplane -idirafter /usr/include/$(ARCHITECTURE)-linux-gnu

$(BUILD)/obj/bpf/%.bpf.o: bpf/%.bpf.c bpf/build.mk
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/generated/%.skel.h: $(BUILD)/obj/bpf/%.bpf.o
	$(call say,SKEL)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen skeleton $< > $@

$(BUILD)/obj/bpf/steering.o: $(BUILD)/generated/steering.skel.h
$(BUILD)/obj/bpf/tracer.o: $(BUILD)/generated/trace.skel.h

# A probe's arguments are in the registers of the machine that yodeld is for.
BPF_ARCHITECTURE_x86_64 := x86
BPF_ARCHITECTURE_aarch64 := arm64
$(BUILD)/obj/bpf/trace.bpf.o: BPF_CFLAGS += -Wno-unused-parameter \
	-D__TARGET_ARCH_$(BPF_ARCHITECTURE_$(ARCHITECTURE))
