# Debian 13 has llhttp as a library. Debian 12 has only its C sources, in node-llhttp.

ifeq ($(shell pkg-config --exists libllhttp 2>/dev/null && echo yes),yes)
LIBS += -lllhttp
else
LLHTTP_SOURCES ?= /usr/share/llhttp
LLHTTP_HEADERS ?= /usr/share/include/llhttp
ALL_CPPFLAGS += -isystem $(LLHTTP_HEADERS)

$(ARCHIVE): $(addprefix $(BUILD)/obj/llhttp/,api.o http.o llhttp.o)

# Strict mode, the only one from version 9 on, refuses framing that a proxy might read differently.
$(BUILD)/obj/llhttp/%.o: $(LLHTTP_SOURCES)/%.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) -DLLHTTP_STRICT_MODE=1 $(ALL_CFLAGS) -w -c -o $@ $<
endif
