$(BUILD)/obj/dataplane/proto/http/chat_page.o: $(wildcard dataplane/proto/http/page/*)

.PHONY: picture
picture: ## Retake the README's picture of the chat page
	$(Q)$(INSTALL_DEPS) build test slow picture
	$(Q)$(MAKE) all
	$(Q)BUILD=$(BUILD) PYTHONPATH=tests/system $(PYTHON) tests/demo/picture.py docs/chat-page.png
