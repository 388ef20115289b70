# The loader is part of yodeld. What touches DPDK is a module, built only where DPDK is installed.

$(ARCHIVE): $(call objects,dataplane/dpdk)

ifeq ($(shell pkg-config --exists libdpdk && echo yes),yes)
DPDK_MODULE := $(BUILD)/yodel-dpdk.so
DPDK_OBJECTS := $(call objects,dataplane/dpdk/module)
DPDK_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libdpdk)) \
	-DALLOW_EXPERIMENTAL_API

all: $(DPDK_MODULE)

$(DPDK_OBJECTS) $(DPDK_OBJECTS:$(BUILD)/obj/%.o=$(BUILD)/lint/%.c.ok): \
	private ALL_CFLAGS += $(DPDK_CFLAGS)

$(DPDK_MODULE): $(DPDK_OBJECTS) $(BUILD)/obj/dataplane/base/error.o
	$(call link,-shared $(shell pkg-config --libs libdpdk))
endif
