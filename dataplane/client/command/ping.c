/* yodel ping: one echo at a time, each checked and timed. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/histogram.h"
#include "base/units.h"
#include "client/command/channel.h"
#include "client/command/dial.h"
#include "client/command/interrupt.h"
#include "client/command/say.h"

#define DEFAULT_COUNT 5

struct ping {
	const struct call *call;
	struct channel channel;
	uint64_t sent;
	struct histogram round_trips_ns;
	uint8_t probe[PING_SIZE_MAX], reply[PING_SIZE_MAX + 1];
};

/* Reads one datagram, or a probe's length of a stream. Returns its length or a negative errno. */
static ssize_t read_reply(struct ping *ping, uint64_t deadline_ns)
{
	size_t size = ping->call->size_bytes, len = 0;

	do {
		ssize_t got = channel_receive(&ping->channel, ping->reply + len, size + 1 - len,
					      deadline_ns);

		if (got < 0)
			return got;
		len += (size_t)got;
	} while (ping->channel.is_stream && len < size);
	return (ssize_t)len;
}

/* A probe is its number, and then the same random bytes as every other. */
static int await_echo(struct ping *ping, uint64_t deadline_ns)
{
	size_t size = ping->call->size_bytes;
	uint64_t number;

	do {
		ssize_t len = read_reply(ping, deadline_ns);

		if (len < 0)
			return (int)len;
		memcpy(&number, ping->reply, sizeof(number));
		if ((size_t)len != size || number > ping->sent ||
		    memcmp(ping->reply + sizeof(number), ping->probe + sizeof(number),
			   size - sizeof(number)) != 0)
			return -EBADMSG;
	} while (number != ping->sent);
	return 0;
}

/* Returns 0, for a lost datagram too, or a negative errno that ends the run. */
static int exchange(struct ping *ping)
{
	uint64_t number = ++ping->sent, start_ns = clock_now_ns(), round_trip_ns;
	int failure;

	memcpy(ping->probe, &number, sizeof(number));
	failure = channel_send(&ping->channel, bytes_of(ping->probe, ping->call->size_bytes));
	if (failure)
		return failure;
	failure = await_echo(ping, start_ns + ping->call->wait_ns);
	round_trip_ns = clock_now_ns() - start_ns;
	if (failure == -ETIMEDOUT && !ping->channel.is_stream) {
		printf("%" PRIu64 ": no reply\n", number);
		return 0;
	}
	if (failure)
		return failure;
	histogram_record(&ping->round_trips_ns, round_trip_ns);
	printf("%" PRIu64 ": %s\n", number, units_time_rounded(round_trip_ns).text);
	return 0;
}

static int exchange_all(struct ping *ping)
{
	uint64_t count = ping->call->count ? ping->call->count : DEFAULT_COUNT;
	int failure = 0;

	for (uint64_t due_ns = clock_now_ns(); ping->sent < count && !failure;
	     due_ns += ping->call->interval_ns) {
		interrupt_poll(NULL, 0, due_ns);
		if (interrupt_came())
			return 0;
		failure = exchange(ping);
	}
	if (failure != -EINTR)
		return failure;
	ping->sent--; /* its reply was not awaited */
	return 0;
}

static void print_summary(const struct ping *ping)
{
	const struct histogram *times = &ping->round_trips_ns;

	printf("%" PRIu64 " sent, %" PRIu64 " lost", ping->sent, ping->sent - times->count);
	if (times->count)
		printf("; round trip min %s, p50 %s, p99 %s, max %s",
		       units_time_rounded(times->min).text,
		       units_time_rounded(histogram_percentile(times, 50)).text,
		       units_time_rounded(histogram_percentile(times, 99)).text,
		       units_time_rounded(times->max).text);
	putchar('\n');
}

static int measure(struct ping *ping)
{
	const char *url = ping->call->url;
	int failure;

	arc4random_buf(ping->probe, ping->call->size_bytes);
	setlinebuf(stdout);
	failure = exchange_all(ping);
	if (failure == -EBADMSG)
		say("%s: the reply is not what was sent; is it an echo listener?", url);
	else if (failure)
		say("%s: %s", url, dial_failure_text(-failure).text);
	else
		print_summary(ping);
	if (!failure && ping->sent && !ping->round_trips_ns.count)
		say("%s: no reply; check that yodeld runs, with an echo listener at this URL", url);
	return failure || ping->round_trips_ns.count < ping->sent ? EXIT_FAILURE : EXIT_SUCCESS;
}

int ping_run(const struct call *call)
{
	static struct ping ping;
	struct error error;
	int failure = channel_open(&ping.channel, call, &error);
	int status;

	if (failure) {
		say("%s: %s", call->url, error.text);
		return failure == -EINVAL || failure == -EPROTONOSUPPORT ? EXIT_USAGE
									 : EXIT_FAILURE;
	}
	ping.call = call;
	status = measure(&ping);
	channel_close(&ping.channel);
	return status;
}
