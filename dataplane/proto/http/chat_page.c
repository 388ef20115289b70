#include "proto/http/chat_page.h"

#include "base/macros.h"
#include "proto/http/assets.h"
#include "proto/http/static.h"

#define FOLDER "dataplane/proto/http/page/"

#define EMBED(name, path, file, type) ASSET_DEFINE(name, FOLDER file, type);
CHAT_PAGE_FILES(EMBED)
ASSET_DEFINE(yodel_js, FOLDER "yodel.js", ASSET_JS);

#define ROW(name, path, file, type) { path, &(name) },
static const struct {
	const char *path;
	const struct asset *asset;
} files[] = { CHAT_PAGE_FILES(ROW) };

bool chat_page_is_offered(const struct settings *settings)
{
	return !static_is_offered(settings);
}

void chat_page_send_file(struct http_request *request)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (bytes_equal(request->path, bytes_of_text(files[i].path)))
			asset_send(request, files[i].asset);
	}
}

void chat_page_send_client(struct http_request *request)
{
	asset_send(request, &yodel_js);
}
