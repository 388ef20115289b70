#include "control/yodeld/succession.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "control/upgrade/channel.h"
#include "control/yodeld/live_state.h"
#include "core/snapshot.h"
#include "uring/inherit.h"

/* For handshakes that began on a socket which is about to close: longer than any usual round trip.
 */
#define SETTLE_NS (500 * NS_PER_MS)

/* A word that this release does not know is passed over, so that a later one may add some. */
static int await(struct lineage *lineage, const char *word, struct note *note, struct error *error)
{
	for (;;) {
		if (channel_receive(lineage->predecessor, note))
			return error_set(error, -EPIPE, "the earlier yodeld has ended the upgrade");
		if (note_is(note, word))
			return 0;
		if (note->fd < 0)
			continue;
		if (note_is(note, "socket"))
			inherit_add(note->fd);
		else if (note_is(note, "waiter"))
			lineage->waiter = note->fd;
		else
			close(note->fd);
	}
}

int succession_take_sockets(struct daemon *daemon, struct error *error)
{
	struct lineage *lineage = &daemon->lineage;
	struct note note;

	if (lineage->predecessor < 0)
		return 0;
	channel_send(lineage->predecessor, -1, "hello %d %s", HANDOVER_FORMAT, YODEL_VERSION);
	return await(lineage, "prepare", &note, error);
}

int succession_drop_spare_sockets(struct daemon *daemon, UNUSED struct error *error)
{
	daemon->lineage.has_dropped_sockets = inherit_discard();
	return 0;
}

static int load_rooms(struct daemon *daemon, FILE *from, struct error *error)
{
	return snapshot_load(daemon->hub, clock_now_ns(), from, error);
}

static int receive_file(struct daemon *daemon, const char *word,
			int (*load)(struct daemon *daemon, FILE *from, struct error *error),
			struct error *error)
{
	struct note note;
	int status = await(&daemon->lineage, word, &note, error);
	FILE *file;

	if (status)
		return status;
	file = fdopen(note.fd, "r");
	if (!file)
		return error_set(error, -errno, "cannot read the %s that was handed over: %m",
				 word);
	rewind(file);
	status = load(daemon, file, error);
	fclose(file);
	return status;
}

int succession_take_state(struct daemon *daemon, struct error *error)
{
	const struct timespec settling = clock_timespec(SETTLE_NS);
	int status;

	if (daemon->lineage.predecessor < 0)
		return 0;
	status = receive_file(daemon, "state", live_state_load, error);
	if (status)
		return status;
	if (daemon->lineage.has_dropped_sockets)
		nanosleep(&settling, NULL);
	channel_send(daemon->lineage.predecessor, -1, "prepared");
	return receive_file(daemon, "rooms", load_rooms, error);
}

/* Nothing is served before `go`, so a predecessor that serves again has missed nothing, and gives
 * out no position twice. */
int succession_await_turn(struct daemon *daemon, struct error *error)
{
	struct note note;
	int status;

	if (daemon->lineage.predecessor < 0)
		return 0;
	channel_send(daemon->lineage.predecessor, -1, "ready %s", mode_names[daemon_mode(daemon)]);
	status = await(&daemon->lineage, "go", &note, error);
	if (status)
		return status;
	daemon_unfunnel(daemon);
	workers_release(daemon->workers);
	return 0;
}

void succession_report(struct lineage *lineage, const struct error *failure)
{
	if (lineage->predecessor < 0)
		return;
	if (failure)
		channel_send(lineage->predecessor, -1, "failed %s", failure->text);
	else
		channel_send(lineage->predecessor, -1, "serving");
	close(lineage->predecessor);
	lineage->predecessor = -1;
}
