# The guest's kernel is fetched once: remove $(GUEST_FOLDER) to get a newer one.

GUEST_FOLDER := $(BUILD)/vm

$(GUEST_FOLDER)/vmlinux:
	$(call say,FETCH)
	$(Q)tests/vm/guest/fetch-kernel.sh $(@D)

$(GUEST_FOLDER)/initramfs: tests/vm/guest/pack-initramfs.sh tests/vm/guest/init.sh \
		$(GUEST_FOLDER)/vmlinux
	$(call say,PACK)
	$(Q)$< $(@D)

.PHONY: guest-kernel vm-programs test-vm guest
guest-kernel: $(GUEST_FOLDER)/initramfs
vm-programs: system-programs guest-kernel

test-vm: test-set-up ## Run the tests that need a guest: PCI devices, on Debian's kernel
	$(Q)$(INSTALL_DEPS) vm
	$(call run_suites,vm)

guest: all guest-kernel ## Boot a guest, and run the shell commands on standard input in it
	$(Q)BUILD=$(BUILD) PYTHONPATH=tests/system:tests $(PYTHON) -m vm.guest $(NICS)
