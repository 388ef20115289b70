#include "worker/loop.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "worker/probes.h"

/* A port with nothing to sleep on is polled less often the longer it has been quiet, which adds
 * at most an eighth to any silence. The longest nap keeps an idle core under 2% busy. */
#define NAP_SHARE_OF_SILENCE 8
#define NAP_MIN_NS (20 * NS_PER_US)
#define NAP_MAX_NS (2 * NS_PER_MS)

/* The kernel takes a lock for each frame on a descriptor that is in an epoll set. Taking it out and
 * putting it back costs about as much as this many. */
#define BURSTS_TO_UNWATCH 32

/* Bounds the serving of a port's rings before it closes, should the device keep filling them. */
#define DRAIN_PATIENCE_NS (200 * NS_PER_MS)

static void send_datagram(struct outlet *outlet, const struct flow *flow, struct bytes head,
			  struct bytes body)
{
	struct loop *loop = container_of(outlet, struct loop, outlet);

	if (loop->port && loop->port->ops->send(loop->port, flow, head, body))
		return;
	/* The kernel would send it by some other route, to whoever has that address there. */
	if (flow->hop.link == LINK_DEVICE)
		shard_count(loop->shard, drop_device_absent, 1);
	else
		loop->engine->ops->send(loop->engine, flow, head, body);
}

static int watch(const struct loop *loop, int fd)
{
	return epoll_ctl(loop->wake_fd, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ .events = EPOLLIN });
}

static void take_pulse(struct timer *timer)
{
	struct loop *loop = container_of(timer, struct loop, pulse);
	struct shard *shard = loop->shard;
	struct port *port = loop->port;

	vitals_take(shard, port ? port->ops->depths(port) : (struct ring_depths){ 0 });
	wheel_arm(&shard->wheel, timer, shard->now_ns + VITALS_PERIOD_NS);
}

int loop_init(struct loop *loop, struct shard *shard, struct error *error)
{
	int result;

	loop->shard = shard;
	loop->outlet.send = send_datagram;
	shard->outlet = &loop->outlet;
	loop->read_ns = clock_now_ns();
	timer_init(&loop->pulse, take_pulse);
	wheel_arm(&shard->wheel, &loop->pulse, loop->read_ns);
	loop->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	loop->wake_fd = epoll_create1(EPOLL_CLOEXEC);
	if (loop->doorbell >= 0 && loop->wake_fd >= 0 && watch(loop, loop->doorbell) == 0)
		return 0;
	result =
		error_set(error, -errno,
			  "worker %u: no descriptors to wait on: %m; raise the limit on open files",
			  shard->index);
	loop_destroy(loop);
	return result;
}

void loop_destroy(struct loop *loop)
{
	timer_cancel(&loop->pulse);
	if (loop->wake_fd >= 0)
		close(loop->wake_fd);
	if (loop->doorbell >= 0)
		close(loop->doorbell);
}

/* Pairs with sleep_until(): the waker leaves work and then reads the flag, and the sleeper sets
 * the flag and then looks for work, so at least one sees the other. */
void loop_wake(struct loop *loop)
{
	if (loop->is_asleep && atomic_exchange(&loop->is_asleep, false))
		eventfd_write(loop->doorbell, 1);
}

static void wake_peers(struct loop *loop)
{
	struct shard *shard = loop->shard;

	if (shard->desks_to_ring)
		shard->hub->uplink->ring(shard->hub->uplink, shard->desks_to_ring);
	shard->desks_to_ring = 0;
	for (uint64_t peers = shard_take_wakeups(shard); peers; peers &= peers - 1)
		loop_wake(loop->peers[__builtin_ctzll(peers)]);
}

/* A turn's work ends at the next reading of the clock, so that counting it needs none. */
static uint64_t read_clock(struct loop *loop)
{
	uint64_t now_ns = clock_now_ns(), spent_ns = now_ns - loop->read_ns;
	struct shard *shard = loop->shard;

	if (loop->activity == ACTIVITY_WORKING) {
		balance_note_work(shard, spent_ns, now_ns);
		stopwatch_end_turn(&shard->stopwatch, &shard->counters, loop->read_ns, now_ns);
	} else if (loop->activity == ACTIVITY_SLEEPING) {
		shard_count(shard, worker_sleep_ns, spent_ns);
	} else {
		shard_count(shard, worker_spin_ns, spent_ns);
	}
	loop->activity = ACTIVITY_SPINNING;
	loop->read_ns = now_ns;
	return now_ns;
}

/* Returns whether the port brought anything. */
static bool turn(struct loop *loop)
{
	struct engine *engine = loop->engine;
	struct port *port = loop->port;
	bool from_port, worked;

	shard_begin_turn(loop->shard, read_clock(loop), clock_wall_s());
	probe_turn_begin(loop);
	from_port = port && port->ops->poll(port);
	worked = engine->ops->poll(engine) || from_port;
	worked |= shard_end_turn(loop->shard);
	probe_turn_served(loop, worked);
	wake_peers(loop);
	loop->port_is_behind = port && port->ops->flush(port);
	engine->ops->submit(engine);
	loop->activity = worked ? ACTIVITY_WORKING : ACTIVITY_SPINNING;
	if (worked) {
		loop->worked_ns = loop->shard->now_ns;
		probe_turn_end();
	}
	return from_port;
}

static void unwatch_port(struct loop *loop)
{
	for (; loop->port_fds_watched; loop->port_fds_watched--)
		epoll_ctl(loop->wake_fd, EPOLL_CTL_DEL, loop->port->fds[loop->port_fds_watched - 1],
			  NULL);
}

/* Returns false, with errno set, if some descriptor is left out. */
static bool watch_port(struct loop *loop)
{
	for (; loop->port_fds_watched < loop->port->fd_count; loop->port_fds_watched++)
		if (watch(loop, loop->port->fds[loop->port_fds_watched]) < 0)
			return false;
	return true;
}

static uint64_t longest_sleep_ns(struct loop *loop, uint64_t now_ns)
{
	uint64_t nap_ns = (now_ns - loop->worked_ns) / NAP_SHARE_OF_SILENCE;

	if (!loop->port || (watch_port(loop) && !loop->port->is_polled && !loop->port_is_behind))
		return NEVER;
	return MIN(MAX(nap_ns, NAP_MIN_NS), NAP_MAX_NS);
}

static bool port_can_rest(struct port *port)
{
	return !port || !port->ops->rest || port->ops->rest(port);
}

static void sleep_until(struct loop *loop, uint64_t deadline_ns)
{
	uint64_t now_ns = read_clock(loop);
	eventfd_t rings;

	loop->is_asleep = true;
	deadline_ns = MIN(deadline_ns, shard_next_turn_ns(loop->shard));
	if (deadline_ns > now_ns && !loop->is_called && port_can_rest(loop->port)) {
		uint64_t timeout_ns = deadline_ns == NEVER ? NEVER : deadline_ns - now_ns;

		shard_count(loop->shard, worker_sleeps, 1);
		loop->activity = ACTIVITY_SLEEPING;
		loop->bursts_awake = 0;
		loop->engine->ops->wait(loop->engine,
					MIN(timeout_ns, longest_sleep_ns(loop, now_ns)));
	}
	/* Whoever cleared the flag rings, perhaps a little later than this looks. */
	loop->rings_owed += !atomic_exchange(&loop->is_asleep, false);
	if (loop->rings_owed && eventfd_read(loop->doorbell, &rings) == 0)
		loop->rings_owed -= rings;
}

void loop_turn(struct loop *loop)
{
	turn(loop);
}

void loop_serve(struct loop *loop)
{
	do {
		if (turn(loop) && ++loop->bursts_awake >= BURSTS_TO_UNWATCH)
			unwatch_port(loop);
		if (loop->shard->now_ns - loop->worked_ns >= loop->spin_ns)
			sleep_until(loop, NEVER);
	} while (!atomic_load_explicit(&loop->is_called, memory_order_acquire));
}

void loop_make_way(struct loop *loop, uint64_t grace_ns)
{
	uint64_t deadline_ns;

	while (!loop->engine->ops->unlisten(loop->engine, loop->shard->open_listeners))
		turn(loop);
	deadline_ns = clock_now_ns() + grace_ns;
	for (turn(loop); loop->shard->now_ns < deadline_ns; turn(loop))
		sleep_until(loop, deadline_ns);
}

void loop_finish(struct loop *loop, uint64_t patience_ns)
{
	uint64_t deadline_ns = clock_now_ns() + patience_ns;

	for (;;) {
		turn(loop);
		if (list_is_empty(&loop->shard->sessions) || loop->shard->now_ns >= deadline_ns)
			return;
		sleep_until(loop, deadline_ns);
	}
}

int loop_attach(struct loop *loop, struct port *port, struct error *error)
{
	int result;

	loop->port = port;
	if (watch_port(loop)) {
		port->ops->enter(port, loop->shard);
		return 0;
	}
	result = error_set(error, -errno, "worker %u cannot wait on a queue: %m",
			   loop->shard->index);
	unwatch_port(loop);
	loop->port = NULL;
	return result;
}

void loop_detach(struct loop *loop)
{
	uint64_t deadline_ns = clock_now_ns() + DRAIN_PATIENCE_NS;
	struct port *port = loop->port;

	if (!port)
		return;
	while (!loop->is_held && (turn(loop) || loop->port_is_behind) &&
	       loop->shard->now_ns < deadline_ns)
		;
	unwatch_port(loop);
	loop->port = NULL;
	port->ops->leave(port);
}
