$(BUILD)/obj/dataplane/proto/http/chat_page.o: $(wildcard dataplane/proto/http/page/*)

.PHONY: picture
picture: ## Retake the pictures of the chat page and the dashboard
	$(Q)$(INSTALL_DEPS) build test slow picture
	$(Q)$(MAKE) all
	$(Q)BUILD=$(BUILD) PYTHONPATH=tests/system $(PYTHON) tests/demo/picture.py docs/chat-page.png
	$(Q)BUILD=$(BUILD) PYTHONPATH=tests/system $(PYTHON) tests/demo/dashboard_picture.py docs/dashboard.png
