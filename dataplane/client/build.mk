# libyodel, its example, and the yodel command.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
OBJCOPY ?= objcopy
PKG_CONFIG ?= pkg-config

SONAME := libyodel.so.0
SHARED_LIBRARY := $(BUILD)/libyodel.so.$(VERSION)
CLIENT_API := $(BUILD)/obj/dataplane/client/yodel.o
CLIENT_MAIN := $(BUILD)/obj/dataplane/client/command/main.o
CLIENT_OBJECTS := $(filter-out $(CLIENT_API) $(CLIENT_MAIN), \
	$(call objects,dataplane/client dataplane/client/command))
# All that a client may draw on. Unlike $(ARCHIVE), it builds without the server's libraries.
CLIENT_ARCHIVE := $(BUILD)/obj/client-parts.a
CLIENT_LIBS := -lssl -lcrypto

$(ARCHIVE): $(CLIENT_OBJECTS)

$(CLIENT_ARCHIVE): $(CLIENT_OBJECTS) $(call objects,dataplane/base dataplane/proto/datagram) \
	$(BUILD)/obj/tls/dtls_pipe.o $(BUILD)/obj/tls/dtls_record.o
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(SHARED_LIBRARY): $(CLIENT_API) $(CLIENT_ARCHIVE) dataplane/client/libyodel.map
	$(call link,-shared -Xlinker -soname=$(SONAME) -Xlinker --version-script=$(filter %.map,$^) \
		$(CLIENT_LIBS))
	$(Q)ln -sf $(@F) $(@D)/$(SONAME) && ln -sf $(SONAME) $(@D)/libyodel.so

# One object, in which all but yodel_* is local, so that no name of ours can clash with a user's.
# It loses its bytecode for link-time optimisation, which only this version of gcc could read.
$(BUILD)/libyodel.a: $(CLIENT_API) $(CLIENT_ARCHIVE)
	$(call say,AR)
	$(Q)$(CC) -r -nostdlib -fno-lto -o $(BUILD)/obj/libyodel.o $^
	$(Q)$(OBJCOPY) --localize-hidden --remove-section='.gnu.*lto_*' $(BUILD)/obj/libyodel.o
	$(Q)rm -f $@ && $(AR) qcs $@ $(BUILD)/obj/libyodel.o

$(BUILD)/yodel: $(CLIENT_MAIN) $(CLIENT_API) $(CLIENT_ARCHIVE)
	$(call link,$(CLIENT_LIBS))

# $(call pkg_config_file,LIBDIR,INCLUDEDIR)
pkg_config_file = sed 's|@LIBDIR@|$(1)|; s|@INCLUDEDIR@|$(2)|; s|@VERSION@|$(VERSION)|' \
	dataplane/client/yodel.pc.in

# This one describes the build folder, for use without installing.
$(BUILD)/yodel.pc: dataplane/client/yodel.pc.in dataplane/client/yodel.h Makefile
	$(call say,GEN)
	$(Q)install -D -m 644 -t $(BUILD)/include dataplane/client/yodel.h
	$(Q)$(call pkg_config_file,$${pcfiledir},$${pcfiledir}/include) >$@

$(BUILD)/examples/hello: dataplane/client/example/hello.c $(BUILD)/yodel.pc $(SHARED_LIBRARY)
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $< -Wl,-rpath,'$$ORIGIN/..' \
		$$(PKG_CONFIG_PATH=$(BUILD) $(PKG_CONFIG) --cflags --libs yodel)

all: $(addprefix $(BUILD)/,yodel libyodel.a yodel.pc examples/hello) $(SHARED_LIBRARY)

.PHONY: install install-libyodel
install: install-libyodel

install-libyodel: $(SHARED_LIBRARY) $(BUILD)/libyodel.a ## Install libyodel under PREFIX, in DESTDIR
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)' dataplane/client/yodel.h
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $^
	ln -sf $(notdir $(SHARED_LIBRARY)) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libyodel.so'
	$(call pkg_config_file,$(LIBDIR),$(INCLUDEDIR)) | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/yodel.pc'
