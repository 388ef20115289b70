# yodel-bench, and the runs behind docs/performance.md.

$(BUILD)/yodel-bench: $(call objects,tests/bench) $(BUILD)/libyodel.a $(BUILD)/obj/client-parts.a
	$(call link,-ljansson)

all: $(BUILD)/yodel-bench

.PHONY: bench
bench: all ## As root: measure the figures of docs/performance.md; ARGS=--help lists the options
	$(Q)BUILD=$(BUILD) $(PYTHON) tests/bench/figures.py $(ARGS)
