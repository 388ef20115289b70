/* The rooms that one process hands to the next in an upgrade. */
#include "core/snapshot.h"

#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

static int start_from(struct rig *rig, struct bytes snapshot)
{
	FILE *file = fmemopen((void *)snapshot.data, snapshot.len, "r");
	struct error error;
	int status;

	server_init(rig);
	rig_start(rig, 2);
	status = snapshot_load(rig->hub, rig->now_ns, file, &error);
	fclose(file);
	return status;
}

static struct bytes save(struct rig *rig)
{
	struct error error;
	char *saved;
	size_t len;
	FILE *file = open_memstream(&saved, &len);

	assert_int_equal(snapshot_save(rig->hub, rig->now_ns, file, &error), 0);
	fclose(file);
	return bytes_of(saved, len);
}

/* What loads must serve, and must survive the next upgrade too. */
void fuzz_snapshot(struct bytes input)
{
	EXACT struct bytes saved = { 0 };
	struct rig rig;

	if (start_from(&rig, input) == 0) {
		saved = save(&rig);
		rig_say(&rig, rig_connect(&rig, 0, RIG_CHAT_TCP, true), "/join r\n/history\nhi\n");
		rig_say(&rig, rig_connect(&rig, 1, RIG_RESP_TCP, true), "GET r\r\n");
	}
	server_stop(&rig);
	if (saved.len) {
		assert_int_equal(start_from(&rig, saved), 0);
		server_stop(&rig);
	}
}
