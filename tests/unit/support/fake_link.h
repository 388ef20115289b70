/* A cluster's link for the rig, which does an errand only when a test tells it to. Rooms whose
 * names start with "s" are shared. Each batch is a record, and a record's last sequence is a
 * multiple of FAKE_STRIDE, so that sequences jump as they do in a real log. */
#pragma once

#include "tests/unit/support/rig.h"

#define FAKE_EPOCH 7
#define FAKE_STRIDE 1000
#define FAKE_RECORDS_MAX 1024

struct fake_record {
	struct batch *batch;
	enum space space;
	bool is_last_value;
};

extern struct fake_link {
	struct uplink uplink;
	struct rig *rig;
	struct heap heap;
	struct letter_queue desks[DESK_COUNT];
	struct fake_record log[FAKE_RECORDS_MAX];
	unsigned stored, relayed, lost; /* counts of records, from the log's start */
	unsigned followed; /* names, each counted once however often it was asked for */
	unsigned fetches;
} fake_link;

/* Between rig_init() and rig_start(). */
void fake_link_attach(struct rig *rig);
/* In place of rig_stop(). It also asserts that no errand, feed or batch is left. */
void fake_link_stop(void);

/* For cmocka: a started rig of two workers, with the link. */
int fake_link_set_up(void **state);
int fake_link_tear_down(void **state);
#define fake_link_test(test) \
	cmocka_unit_test_setup_teardown(test, fake_link_set_up, fake_link_tear_down)

/* Does the desk's oldest errand, or fails it with a refusal. Returns false if there was none. These
 * settle the rig before and after. */
bool fake_link_answer(enum desk_index desk, enum refusal refusal);
/* Sends the node what has been stored since the last time. */
void fake_link_relay(void);
/* Does both until nothing is left. */
void fake_link_serve(void);
/* The log drops all that it has, including what the node has yet to get. */
void fake_link_lose_log(void);

/* Stores a message from another node, without relaying it, and gives its position. */
struct position fake_link_store(const char *room, const char *text, bool is_last_value);
