/* A courier sends a desk's changes to JetStream without waiting, and keeps the answers for it.
 *
 * Threading: it belongs to its desk's thread, which it rings when an answer comes.
 */
#pragma once

#include "cluster/ack.h"
#include "cluster/link.h"

/* Of answers that the desk has yet to take. One more is dropped, as the network might have. */
#define COURIER_ANSWERS_MAX 1024

struct courier_request {
	uint64_t ticket; /* comes back with the answer */
	const char *subject;
	const char *id; /* if not NULL, only the first message that has it is stored */
	const char *replaces; /* if not NULL, the sequence that must be the subject's last */
	struct bytes data;
};

struct courier_answer {
	uint64_t ticket;
	struct ack ack;
};

struct courier {
	struct desk *desk;
	natsSubscription *subscription;
	struct tray *tray;
	char inbox[48];
};

/* Whether requests can be sent now. A courier starts zeroed but for its desk. */
bool courier_is_ready(struct courier *courier);
void courier_close(struct courier *courier);

/* A failure shows as a lack of an answer, since part of the request may have left. */
void courier_send(struct courier *courier, const struct courier_request *request);
/* Gives the answers since the last call, which last until the next, and returns their number. */
size_t courier_collect(struct courier *courier, const struct courier_answer **answers);
