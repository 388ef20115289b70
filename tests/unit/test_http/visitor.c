#include "tests/unit/test_http/visitor.h"

#include <stdio.h>
#include <stdlib.h>

struct rig_stream *visit(struct rig *rig)
{
	if (!rig->hub)
		rig_start(rig, 2);
	return rig_connect(rig, 0, RIG_HTTP_TCP, true);
}

const char *fetch(struct rig *rig, const char *request)
{
	return rig_say(rig, visit(rig), request);
}

const char *fetch_formatted(struct rig *rig, const char *format, ...)
{
	const char *response;
	va_list arguments;
	char *request;
	int len;

	va_start(arguments, format);
	len = vasprintf(&request, format, arguments);
	va_end(arguments);
	assert_true(len > 0);
	response = fetch(rig, request);
	free(request);
	return response;
}

static const char *after(const char *text, const char *mark)
{
	const char *found = strstr(text, mark);

	assert_contains(text, mark);
	return found ? found + strlen(mark) : "";
}

int status_of(const char *response)
{
	return (int)strtol(after(response, "HTTP/1.1 "), NULL, 10);
}

const char *body_of(const char *response)
{
	return after(response, "\r\n\r\n");
}

struct position_text position_in(const char *response)
{
	const char *start = after(response, "\"position\":\"");
	struct position_text position;

	snprintf(position.text, sizeof(position.text), "%.*s", (int)strcspn(start, "\""), start);
	return position;
}

int main(void)
{
	return run_framing_cases() + run_room_cases() + run_trust_cases() + run_event_cases();
}
