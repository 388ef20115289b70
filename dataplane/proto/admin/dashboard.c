#include "proto/admin/dashboard.h"

#include "proto/http/assets.h"

#define EMBED(name, path, file, type) ASSET_DEFINE(dashboard_##name, "dataplane/proto/" file, type);
DASHBOARD_FILES(EMBED)
EMBED(page, "/", "admin/page/index.html", ASSET_HTML)

#define SEND_IF_ASKED(name, at, file, type) \
	if (bytes_equal(request->path, bytes_of_text(at))) \
		asset_send(request, &dashboard_##name);

void dashboard_send_page(struct http_request *request)
{
	asset_send(request, &dashboard_page);
}

void dashboard_send_file(struct http_request *request)
{
	DASHBOARD_FILES(SEND_IF_ASKED)
}
