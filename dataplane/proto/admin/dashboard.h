/* The routes of the dashboard. Its files are in page/, but for those that the chat page has too. */
#pragma once

#include "proto/http/router.h"

/* clang-format off */
#define DASHBOARD_FILES(X)							\
	X(icon,     "/icon.svg",      "http/page/icon.svg",       ASSET_SVG)	\
	X(theme,    "/theme.css",     "http/page/theme.css",      ASSET_CSS)	\
	X(layout,   "/dashboard.css", "admin/page/dashboard.css", ASSET_CSS)	\
	X(shades,   "/heat-map.css",  "admin/page/heat-map.css",  ASSET_CSS)	\
	X(dom,      "/dom.js",        "http/page/dom.js",         ASSET_JS)	\
	X(start,    "/dashboard.js",  "admin/page/dashboard.js",  ASSET_JS)	\
	X(format,   "/format.js",     "admin/page/format.js",     ASSET_JS)	\
	X(heat_map, "/heat-map.js",   "admin/page/heat-map.js",   ASSET_JS)	\
	X(reading,  "/reading.js",    "admin/page/reading.js",    ASSET_JS)	\
	X(state,    "/state.js",      "admin/page/state.js",      ASSET_JS)	\
	X(tables,   "/tables.js",     "admin/page/tables.js",     ASSET_JS)	\
	X(tiles,    "/tiles.js",      "admin/page/tiles.js",      ASSET_JS)	\
	X(timeline, "/timeline.js",   "admin/page/timeline.js",   ASSET_JS)

#define DASHBOARD_ROUTE(name, path, file, type) { HTTP_GET, path, .handle = dashboard_send_file },

/* Rows for a table of routes. */
#define DASHBOARD_ROUTES \
	DASHBOARD_FILES(DASHBOARD_ROUTE) { HTTP_GET, "/", .handle = dashboard_send_page }
/* clang-format on */

void dashboard_send_page(struct http_request *request);
void dashboard_send_file(struct http_request *request);
