/* JetStream has no lifetime for a single message, so an expired value stays until it is deleted.
 * Every node walks the stream for them: slowly, unless it finds some or the stream is full. A
 * deletion names a sequence, so it can never take a newer value. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "cluster/subject.h"
#include "cluster/value.h"
#include "cluster/value_desk.h"

#define STEP_SEQUENCES 64
#define STEP_GAP_NS NS_PER_S
/* Each time that a step reads this much, the gap after it is that much longer. */
#define STEP_BYTES (64 * KIB)
#define WALK_GAP_NS (30 * NS_PER_S)
#define HURRIED_WALK_GAP_NS NS_PER_S

void value_send_deletion(struct value_desk *values, uint64_t sequence, uint64_t ticket)
{
	char subject[CLUSTER_STREAM_MAX + 64], json[64];

	snprintf(subject, sizeof(subject), "$JS.API.STREAM.MSG.DELETE.%s",
		 jetstream_name(values->cluster, STREAM_LAST).text);
	snprintf(json, sizeof(json), "{\"seq\":%" PRIu64 ",\"no_erase\":true}", sequence);
	courier_send(&values->courier, &(struct courier_request){ .ticket = ticket,
								  .subject = subject,
								  .data = bytes_of_text(json) });
}

/* Returns whether there were any. */
static bool delete_expired(struct value_desk *values, const struct lookup *lookups, size_t count)
{
	uint64_t now_ms = value_clock_ms();
	bool has_deleted = false;
	struct value value;

	for (size_t i = 0; i < count; i++) {
		if (lookups[i].status || !value_split(lookups[i].found.data, &value) ||
		    !value_has_expired(&value, now_ms))
			continue;
		value_send_deletion(values, lookups[i].found.sequence, 0);
		has_deleted = true;
	}
	return has_deleted;
}

static size_t bytes_found(const struct lookup *lookups, size_t count)
{
	size_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += lookups[i].found.data.len;
	return bytes;
}

/* The first lookup has leapt over any hole. The rest try the sequences that follow it. */
static void look_around(struct value_desk *values, struct lookup lookups[STEP_SEQUENCES])
{
	struct value_janitor *janitor = &values->janitor;
	uint64_t first = lookups[0].found.sequence;

	for (size_t i = 1; i < STEP_SEQUENCES; i++)
		lookups[i] = (struct lookup){ .sequence = first + i };
	jetstream_look_up(values->cluster, STREAM_LAST, lookups + 1, STEP_SEQUENCES - 1);
	janitor->next_sequence = first + STEP_SEQUENCES;
	if (delete_expired(values, lookups, STEP_SEQUENCES) || janitor->is_hurried)
		janitor->due_ns = 0;
	else
		janitor->due_ns += bytes_found(lookups, STEP_SEQUENCES) / STEP_BYTES * STEP_GAP_NS;
	jetstream_release(lookups, STEP_SEQUENCES);
}

void value_janitor_step(struct value_desk *values)
{
	struct value_janitor *janitor = &values->janitor;
	char all[CLUSTER_STREAM_MAX + sizeof("." AREA_LAST ".>")];
	struct lookup lookups[STEP_SEQUENCES];
	uint64_t now_ns;

	snprintf(all, sizeof(all), "%s." AREA_LAST ".>", values->cluster->options->stream);
	lookups[0] = (struct lookup){ .subject = all, .sequence = MAX(janitor->next_sequence, 1) };
	jetstream_look_up(values->cluster, STREAM_LAST, lookups, 1);
	now_ns = clock_now_ns();
	janitor->due_ns = now_ns + STEP_GAP_NS;
	if (!lookups[0].status)
		look_around(values, lookups);
	else if (lookups[0].status == -ENOENT)
		*janitor = (struct value_janitor){ .due_ns = now_ns + WALK_GAP_NS,
						   .rested_ns = now_ns };
}

/* It starts again from the front, since what it has passed may have expired since. */
void value_janitor_hurry(struct value_janitor *janitor)
{
	if (janitor->is_hurried)
		return;
	janitor->is_hurried = true;
	janitor->next_sequence = 0;
	janitor->due_ns = janitor->rested_ns + HURRIED_WALK_GAP_NS;
}
