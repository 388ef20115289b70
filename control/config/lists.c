#include "control/config/lists.h"

#include <errno.h>

#include "base/ascii.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyz0123456789-._"
#define ORIGIN_MAX 300

/* Empty at the end of the list. */
static struct bytes next_item(const char **text)
{
	const char *start = *text + strspn(*text, LIST_SEPARATORS);
	size_t len = strcspn(start, LIST_SEPARATORS);

	*text = start + len;
	return bytes_of(start, len);
}

/* What a browser would never send, such as a path or a capital, could never match. */
static bool is_origin(struct bytes item)
{
	char copy[ORIGIN_MAX];
	const char *host;

	if (!ascii_copy(copy, sizeof(copy), item))
		return false;
	host = copy + strspn(copy, NAME_BYTES "+");
	if (host == copy || strncmp(host, "://", strlen("://")) != 0)
		return false;
	host += strlen("://");
	return *host && !host[strspn(host, NAME_BYTES "[]:")];
}

int lists_parse_origins(const char *text, struct origin_list *origins)
{
	origins->count = 0;
	for (struct bytes item = next_item(&text); item.len; item = next_item(&text)) {
		if (origins->count == ORIGINS_MAX || !(ascii_is(item, "*") || is_origin(item)))
			return -EINVAL;
		origins->items[origins->count++] = item;
	}
	return 0;
}

int lists_parse_prefixes(const char *text, struct prefix_list *prefixes)
{
	prefixes->count = 0;
	for (struct bytes item = next_item(&text); item.len; item = next_item(&text))
		if (prefixes->count == PREFIX_LIST_MAX ||
		    prefix_parse(item, &prefixes->items[prefixes->count++]))
			return -EINVAL;
	return 0;
}
