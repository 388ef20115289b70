# yodel-bench, and the runs behind docs/performance.md.

$(BUILD)/yodel-bench: $(call objects,tests/bench) $(BUILD)/libyodel.a $(BUILD)/obj/client-parts.a
	$(call link,-ljansson)

all: $(BUILD)/yodel-bench
