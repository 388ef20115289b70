/* The values desk: it keeps, reads and clears last values, in rounds. */
#include "cluster/value_desk.h"

#include "base/clock.h"

/* A STORE is in the log by now. */
static enum refusal refusal_when_overdue(const struct errand *errand)
{
	return errand->kind == ERRAND_STORE || errand->tried_sequence ? REFUSAL_CLUSTER_UNSURE
								      : REFUSAL_CLUSTER_DOWN;
}

static void give_up(struct value_desk *values, bool on_all)
{
	uint64_t now_ns = clock_now_ns(), wait_ns = values->cluster->options->wait_ns;
	struct letter_queue kept = { 0 };
	struct errand *errand;

	while ((errand = errand_of(letter_queue_pop(&values->waiting)))) {
		if (on_all || now_ns >= errand->sent_ns + wait_ns)
			desk_send_home(values->desk, errand, refusal_when_overdue(errand));
		else
			letter_queue_push(&kept, &errand->letter);
	}
	values->waiting = kept;
}

/* Returns when there is more to do. */
static uint64_t work(struct value_desk *values)
{
	if (!courier_is_ready(&values->courier))
		return clock_now_ns() + RETRY_PAUSE_NS;
	if (values->waiting.first && !value_round_run(values))
		return clock_now_ns() + RETRY_PAUSE_NS;
	desk_wake_workers(values->desk);
	if (clock_now_ns() >= values->janitor.due_ns)
		value_janitor_step(values);
	/* A round's waits may have used up the ring for a new errand. */
	desk_collect(values->desk, &values->waiting);
	return values->waiting.first ? 0 : values->janitor.due_ns;
}

/* It outstays the writer, which may pass it errands to the last. */
void values_run(struct desk *desk)
{
	struct value_desk values = { .desk = desk, .cluster = desk->cluster, .courier.desk = desk };

	while (!values.cluster->has_writer_left) {
		uint64_t next_ns;

		desk_collect(desk, &values.waiting);
		give_up(&values, false);
		next_ns = work(&values);
		if (!values.cluster->has_writer_left)
			desk_wait(desk, next_ns);
	}
	desk_collect(desk, &values.waiting);
	give_up(&values, true);
	desk_wake_workers(desk);
	courier_close(&values.courier);
}
