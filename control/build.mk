# The daemon, its control client, and the references that are written from their tables.

all: $(BUILD)/yodeld $(BUILD)/yodelctl $(BUILD)/yodelctl.bash

$(BUILD)/yodeld: $(call objects,control/yodeld) $(ARCHIVE)
	$(call link,$(LTO_FLAGS) $(LIBS))

$(BUILD)/yodelctl: $(call objects,control/yodelctl control/top) $(ARCHIVE)
	$(call link,$(LIBS))

$(BUILD)/tools/completion: $(call objects,control/completion) $(ARCHIVE)
	$(call link,$(LIBS))

$(BUILD)/yodelctl.bash: control/completion/yodelctl.sh $(BUILD)/tools/completion
	$(call say,GEN)
	$(Q){ cat $< && $(BUILD)/tools/completion; } >$@

$(BUILD)/tools/refresh-page: $(call objects,control/docs) $(ARCHIVE)
	$(call link,$(LIBS))

.PHONY: docs
docs: $(BUILD)/tools/refresh-page ## Rewrite the tables of keys, commands and counters in docs/
	$(Q)for page in $$(grep -l '^<!-- generated: ' docs/*.md); do \
		$< <$$page >$<.md && cp $<.md $$page || exit; \
	done
