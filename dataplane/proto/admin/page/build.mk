$(BUILD)/obj/dataplane/proto/admin/dashboard.o: $(wildcard dataplane/proto/*/page/*)
