#include "cluster/desk.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "cluster/jetstream.h"
#include "cluster/record.h"

int desk_init(struct desk *desk, struct cluster *cluster, struct inbox *inbox)
{
	desk->cluster = cluster;
	desk->inbox = inbox;
	heap_init(&desk->heap);
	desk->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return desk->doorbell < 0 ? -errno : 0;
}

void desk_destroy(struct desk *desk)
{
	if (desk->doorbell >= 0)
		close(desk->doorbell);
	heap_destroy(&desk->heap);
}

/* Each side sets its own flag and then reads the other's, so at least one sees the other. */
void desk_ring(struct desk *desk)
{
	if (!atomic_exchange(&desk->was_rung, true) && desk->is_asleep)
		eventfd_write(desk->doorbell, 1);
}

void desk_wait(struct desk *desk, uint64_t until_ns)
{
	uint64_t now_ns = clock_now_ns();
	eventfd_t rings;

	desk_wake_workers(desk);
	heap_collect(&desk->heap);
	desk->is_asleep = true;
	if (!desk->was_rung && now_ns < until_ns) {
		struct timespec timeout = clock_timespec(until_ns - now_ns);

		if (ppoll(&(struct pollfd){ desk->doorbell, POLLIN, 0 }, 1, &timeout, NULL) > 0)
			eventfd_read(desk->doorbell, &rings);
	}
	desk->is_asleep = false;
	desk->was_rung = false;
}

void desk_collect(struct desk *desk, struct letter_queue *errands)
{
	inbox_move_to(desk->inbox, errands);
}

void desk_post(struct desk *desk, unsigned worker, struct letter *letter)
{
	cluster_post(desk->cluster, worker, letter);
	desk->workers_to_wake |= UINT64_C(1) << worker;
}

void desk_send_home(struct desk *desk, struct errand *errand, enum refusal refusal)
{
	errand->refusal = refusal;
	desk_post(desk, errand->home, &errand->letter);
}

void desk_wake_workers(struct desk *desk)
{
	if (desk->workers_to_wake)
		cluster_wake_workers(desk->cluster, desk->workers_to_wake);
	desk->workers_to_wake = 0;
}

bool desk_is_overdue(const struct desk *desk, const struct errand *errand)
{
	const struct cluster *cluster = desk->cluster;

	return cluster->is_stopping ||
	       clock_now_ns() >= errand->sent_ns + cluster->options->wait_ns;
}

void desk_fail_overdue(struct desk *desk, struct letter_queue *errands)
{
	while (errands->first && desk_is_overdue(desk, errand_of(errands->first)))
		desk_send_home(desk, errand_of(letter_queue_pop(errands)), REFUSAL_CLUSTER_DOWN);
}

int desk_open_record(struct desk *desk, uint64_t epoch, const struct stored *record,
		     enum space *space, struct list *batches)
{
	uint64_t now_ns = clock_now_ns();
	const struct record_context context = {
		.last = record_position(epoch, record->sequence),
		.time_ns = now_ns - MIN(now_ns, record->age_ns),
		.node = desk->cluster->uplink.node,
	};

	list_init(batches);
	return record_open(record->data, &context, &desk->heap, space, batches);
}
