#include "proto/http/static_path.h"

#include <errno.h>
#include <limits.h>

#include "base/ascii.h"
#include "proto/http/response.h"

#define INDEX_NAME "index.html"
/* The one dotted name that is meant for the public, at the top: RFC 8615. */
#define WELL_KNOWN ".well-known"

#define TEXT(subtype) "text/" subtype "; charset=utf-8"

static const struct {
	const char *extension, *type;
} types[] = {
	{ "html", TEXT("html") },
	{ "htm", TEXT("html") },
	{ "css", TEXT("css") },
	{ "js", TEXT("javascript") },
	{ "mjs", TEXT("javascript") },
	{ "txt", TEXT("plain") },
	{ "md", TEXT("markdown") },
	{ "csv", TEXT("csv") },
	{ "vtt", TEXT("vtt") },
	{ "json", "application/json" },
	{ "map", "application/json" },
	{ "webmanifest", "application/manifest+json" },
	{ "xml", "application/xml" },
	{ "wasm", "application/wasm" },
	{ "pdf", "application/pdf" },
	{ "zip", "application/zip" },
	{ "gz", "application/gzip" },
	{ "svg", "image/svg+xml" },
	{ "png", "image/png" },
	{ "jpg", "image/jpeg" },
	{ "jpeg", "image/jpeg" },
	{ "gif", "image/gif" },
	{ "webp", "image/webp" },
	{ "avif", "image/avif" },
	{ "ico", "image/vnd.microsoft.icon" },
	{ "woff", "font/woff" },
	{ "woff2", "font/woff2" },
	{ "ttf", "font/ttf" },
	{ "otf", "font/otf" },
	{ "mp3", "audio/mpeg" },
	{ "ogg", "audio/ogg" },
	{ "wav", "audio/wav" },
	{ "mp4", "video/mp4" },
	{ "webm", "video/webm" },
	{ "glb", "model/gltf-binary" },
	{ "gltf", "model/gltf+json" },
};

static bool is_public_name(struct bytes name, bool is_at_top)
{
	if (name.len == 0 || memchr(name.data, '/', name.len) || memchr(name.data, '\0', name.len))
		return false;
	return name.data[0] != '.' || (is_at_top && bytes_equal(name, bytes_of_text(WELL_KNOWN)));
}

/* Each segment is judged after decoding, so no spelling of a dot or a slash gets past. */
static int put_segment(struct writer *out, struct bytes segment)
{
	uint8_t buffer[NAME_MAX];
	struct writer name = writer_over(buffer, sizeof(buffer));

	if (!http_percent_decode(&name, segment))
		return -EINVAL;
	if (!is_public_name(writer_bytes(&name), out->len == 0))
		return -ENOENT;
	if (out->len)
		writer_u8(out, '/');
	writer_put(out, writer_bytes(&name));
	return 0;
}

int static_path(struct writer *out, struct bytes target)
{
	struct bytes rest = bytes_after(target, strlen("/"));
	int rc = 0;

	while (rc == 0 && rest.len)
		rc = put_segment(out, ascii_split(&rest, '/'));
	if (rc == 0 && target.data[target.len - 1] == '/')
		rc = put_segment(out, bytes_of_text(INDEX_NAME));
	writer_u8(out, '\0');
	return rc || writer_fits(out) ? rc : -ENOENT;
}

const char *static_type(const char *path)
{
	const char *dot = strrchr(path, '.');

	for (size_t i = 0; dot && i < ARRAY_SIZE(types); i++)
		if (ascii_is(bytes_of_text(dot + 1), types[i].extension))
			return types[i].type;
	return HTTP_BYTES;
}
