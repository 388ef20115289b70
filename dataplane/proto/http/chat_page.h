/* The routes of the chat page and of yodel.js. Their files are in page/. */
#pragma once

#include "proto/http/router.h"

/* clang-format off */
#define CHAT_PAGE_FILES(X)					\
	X(index_html, "/",          "index.html", ASSET_HTML)	\
	X(icon_svg,   "/icon.svg",  "icon.svg",   ASSET_SVG)	\
	X(theme_css,  "/theme.css", "theme.css",  ASSET_CSS)	\
	X(chat_css,   "/chat.css",  "chat.css",   ASSET_CSS)	\
	X(log_css,    "/log.css",   "log.css",    ASSET_CSS)	\
	X(chat_js,    "/chat.js",   "chat.js",    ASSET_JS)	\
	X(dom_js,     "/dom.js",    "dom.js",     ASSET_JS)	\
	X(log_js,     "/log.js",    "log.js",     ASSET_JS)	\
	X(memory_js,  "/memory.js", "memory.js",  ASSET_JS)	\
	X(room_js,    "/room.js",   "room.js",    ASSET_JS)	\
	X(token_js,   "/token.js",  "token.js",   ASSET_JS)

#define CHAT_PAGE_ROUTE(name, path, file, type) \
	{ HTTP_GET, path, .handle = chat_page_send_file, .is_offered = chat_page_is_offered },

/* Rows for a table of routes. */
#define CHAT_PAGE_ROUTES \
	CHAT_PAGE_FILES(CHAT_PAGE_ROUTE) { HTTP_GET, "/yodel.js", .handle = chat_page_send_client }
/* clang-format on */

/* The page gives way to http.root. The client does not. */
bool chat_page_is_offered(const struct settings *settings);
void chat_page_send_file(struct http_request *request);
void chat_page_send_client(struct http_request *request);
