"""The tests that need a guest: `make test-vm`."""
