#include "proto/line/telnet.h"

#include "core/stream.h"

enum {
	FIRST_COMMAND = 236, /* end of file, from RFC 1184 */
	WILL = 251,
	WONT,
	DO,
	DONT,
};

/* Silence would not do: after Ctrl-C, telnet hides all output until its DO has an answer. */
static void refuse_option(struct session *session, uint8_t verb, uint8_t option)
{
	const uint8_t answer[] = { TELNET_IAC, verb == DO ? WONT : DONT, option };

	if (verb == DO || verb == WILL)
		session_write(session, bytes_of(answer, sizeof(answer)));
}

size_t telnet_take_command(struct session *session, struct bytes input)
{
	if (input.len < 2 || input.data[1] < FIRST_COMMAND || input.data[1] > DONT)
		return 0;
	if (input.data[1] < WILL)
		return 2;
	if (input.len < 3)
		return 0;
	refuse_option(session, input.data[1], input.data[2]);
	return 3;
}
