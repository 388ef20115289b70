/* Two of libyodel's state machines and the real server, on a fake clock and a faulty network. */
#pragma once

#include "client/client.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/rig.h"

#define STAGE_TIMEOUT_NS (2 * NS_PER_S)

struct player {
	struct client client;
	uint16_t port; /* the server sees it move when this changes */
	bool is_deaf, is_mute;
	/* Optional: sees each event, after it is noted. */
	void (*react)(struct player *player, const struct yodel_event *event);
	struct yodel_event last; /* its pointers are stale */
	char notes[64 * KIB];
	size_t notes_len;
};

extern struct stage {
	struct rig rig;
	struct dice dice;
	unsigned loss_percent;
	struct player ann, bob;
} stage;

/* For cmocka. Ann and Bob are connected, and their notes are empty. */
int stage_set_up(void **state);
int stage_set_up_shared(void **state); /* with tests/unit/support/fake_link.h */
int stage_tear_down(void **state);

/* Closes the player's client, and starts another. */
void stage_reopen(struct player *player, struct yodel_options options);
void stage_restart_server(void);
void stage_run(uint64_t ns);

/* Runs for a moment, and gives the player's events since the last call, such as
 * "joined r; message r bob hi; ". */
const char *stage_notes(struct player *player);

int run_shared_tests(void);
