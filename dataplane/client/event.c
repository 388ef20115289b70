/* Events, on their way to the caller's handler. */
#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"
#include "client/parts.h"

void client_emit(struct client *client, struct yodel_event *event)
{
	const char **strings[] = { &event->room, &event->pattern, &event->name, &event->text };

	event->size = sizeof(*event);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		if (!*strings[i])
			*strings[i] = "";
	}
	if (!event->room_len)
		event->room_len = strlen(event->room);
	if (client->options.handler)
		client->options.handler(client->options.context, event);
}

void client_emit_cause(struct client *client, struct yodel_event *event, const struct cause *cause)
{
	event->reason = cause->reason;
	event->text = cause->text;
	client_emit(client, event);
}

struct cause cause_of(uint32_t reason, const char *format, ...)
{
	struct cause cause = { .reason = reason };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause.text, sizeof(cause.text), format, arguments);
	va_end(arguments);
	return cause;
}

struct cause cause_from_server(uint32_t reason, struct bytes text)
{
	struct cause cause = { .reason = reason };
	struct writer out = writer_over(cause.text, sizeof(cause.text) - 1);

	if (!text.len)
		return cause_of(reason, "the server gave reason %#x", reason);
	/* What does not fit is left off, and the zeros that were there end the string. */
	escape_text(&out, bytes_of(text.data, MIN(text.len, out.capacity)));
	return cause;
}

size_t copy_text(char *to, size_t size, struct bytes text)
{
	text.len = MIN(text.len, size - 1);
	*bytes_copy(to, text) = '\0';
	return text.len;
}
