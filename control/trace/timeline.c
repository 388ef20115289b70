#include "control/trace/timeline.h"

/* What each state means to input that waits in the kernel, and to input that a turn holds up. */
static const enum cause while_waiting[TRACE_STATES] = {
	[TRACE_RUNNING] = CAUSE_BACKLOG,     [TRACE_ASLEEP] = CAUSE_DELIVERY,
	[TRACE_STOPPED] = CAUSE_STOPPED,     [TRACE_WOKEN] = CAUSE_WAKE_UP,
	[TRACE_PREEMPTED] = CAUSE_PREEMPTED,
};
static const enum cause during_turn[TRACE_STATES] = {
	[TRACE_RUNNING] = CAUSE_COMPUTING,   [TRACE_ASLEEP] = CAUSE_BLOCKED,
	[TRACE_STOPPED] = CAUSE_STOPPED,     [TRACE_WOKEN] = CAUSE_WAKE_UP,
	[TRACE_PREEMPTED] = CAUSE_PREEMPTED,
};

static uint64_t oldest_kept(uint64_t count, uint64_t capacity)
{
	return count > capacity ? count - capacity : 0;
}

static const struct mark *mark_at(const struct timeline *timeline, uint64_t number)
{
	return &timeline->marks[number % TIMELINE_MARKS];
}

/* The mark in force at a time, or else the oldest. */
static const struct mark *find_mark(const struct timeline *timeline, uint64_t at_ns)
{
	uint64_t low = oldest_kept(timeline->mark_count, TIMELINE_MARKS);
	uint64_t high = timeline->mark_count;

	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		if (mark_at(timeline, middle)->at_ns <= at_ns)
			low = middle;
		else
			high = middle;
	}
	return mark_at(timeline, low);
}

static struct state_times times_until(const struct timeline *timeline, uint64_t at_ns)
{
	const struct mark *mark = find_mark(timeline, at_ns);
	struct state_times times = mark->before;

	times.ns[mark->state] += MAX(at_ns, mark->at_ns) - mark->at_ns;
	return times;
}

uint64_t timeline_enter(struct timeline *timeline, enum trace_state state, uint64_t at_ns)
{
	struct mark last = *find_mark(timeline, NEVER);

	/* A wake-up is reported twice, and also for a thread that was only about to sleep. */
	if (state == TRACE_WOKEN && last.state != TRACE_ASLEEP && last.state != TRACE_STOPPED)
		return 0;
	if (!timeline->mark_count)
		timeline->started_ns = last.at_ns = at_ns;
	at_ns = MAX(at_ns, last.at_ns); /* two CPUs may report in the wrong order */
	last.before.ns[last.state] += at_ns - last.at_ns;
	timeline->marks[timeline->mark_count++ % TIMELINE_MARKS] =
		(struct mark){ .at_ns = at_ns, .state = state, .before = last.before };
	if (state == TRACE_WOKEN)
		timeline->idle_until_ns = at_ns;
	return last.state == TRACE_WOKEN || last.state == TRACE_PREEMPTED ? at_ns - last.at_ns : 0;
}

/* Time from before the oldest mark counts as running. */
static void charge(const struct timeline *timeline, struct period period,
		   const enum cause causes[TRACE_STATES], struct sample *sample)
{
	struct state_times from = times_until(timeline, period.from_ns);
	struct state_times to = times_until(timeline, period.to_ns);
	uint64_t left_ns = period.to_ns - period.from_ns;

	for (enum trace_state state = TRACE_RUNNING + 1; state < TRACE_STATES; state++) {
		sample->cause_ns[causes[state]] += to.ns[state] - from.ns[state];
		left_ns -= to.ns[state] - from.ns[state];
	}
	sample->cause_ns[causes[TRACE_RUNNING]] += left_ns;
}

/* Walks back through the wait, from one long turn to the next. */
static void charge_wait(const struct timeline *timeline, struct period wait, struct sample *sample)
{
	uint64_t oldest = oldest_kept(timeline->long_turn_count, TIMELINE_LONG_TURNS);

	for (uint64_t number = timeline->long_turn_count; number > oldest; number--) {
		struct period turn = timeline->long_turns[(number - 1) % TIMELINE_LONG_TURNS];

		if (turn.to_ns <= wait.from_ns)
			break;
		turn.from_ns = MAX(turn.from_ns, wait.from_ns);
		charge(timeline, (struct period){ turn.to_ns, wait.to_ns }, while_waiting, sample);
		charge(timeline, turn, during_turn, sample);
		wait.to_ns = turn.from_ns;
	}
	charge(timeline, wait, while_waiting, sample);
}

/* Input with no time of its own is taken to have come when the worker last had nothing to do. */
static uint64_t arrival_ns(const struct timeline *timeline, const struct trace_turn *turn)
{
	uint64_t guess_ns = MIN(MAX(timeline->idle_until_ns, turn->polled_ns), turn->began_ns);

	return MAX(turn->arrived_ns ? turn->arrived_ns : guess_ns, timeline->started_ns);
}

struct sample timeline_end_turn(struct timeline *timeline, const struct trace_turn *turn,
				uint64_t at_ns)
{
	uint64_t arrived_ns = MIN(arrival_ns(timeline, turn), at_ns);
	struct period own = { MAX(turn->began_ns, arrived_ns), at_ns };
	struct sample sample = { .latency_ns = at_ns - arrived_ns, .depth = MAX(turn->depth, 1) };
	bool is_long;

	if (find_mark(timeline, NEVER)->state != TRACE_RUNNING) /* that event was lost */
		timeline_enter(timeline, TRACE_RUNNING, turn->began_ns);
	charge(timeline, own, during_turn, &sample);
	is_long = sample.cause_ns[CAUSE_COMPUTING] + sample.cause_ns[CAUSE_BLOCKED] >= LONG_TURN_NS;
	charge_wait(timeline, (struct period){ arrived_ns, own.from_ns }, &sample);
	if (is_long)
		timeline->long_turns[timeline->long_turn_count++ % TIMELINE_LONG_TURNS] = own;
	timeline->idle_until_ns = at_ns;
	return sample;
}
