.PHONY: demo
demo: ## As root: switch a daemon through every mode under traffic, on a private veth pair
	$(Q)[ "$$(id -u)" = 0 ] || { echo 'The demo loads an XDP program: run `sudo make demo`.'; exit 1; }
	$(Q)$(INSTALL_DEPS) build run test
	$(Q)$(INSTALL_DEPS) dpdk || echo 'Going on without DPDK.'
	$(Q)$(MAKE) all
	$(Q)BUILD=$(BUILD) PYTHONPATH=tests/system exec $(PYTHON) tests/demo/demo.py
