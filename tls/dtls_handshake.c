/* Handshakes take turns, a few to each turn of the worker, so that established clients are served
 * between the public-key operations of a storm. */
#include "tls/credentials.h"
#include "tls/dtls_server.h"

#define HANDSHAKES_MAX 1024
/* When all places are taken, one that has had this long gives way, so that clients which never
 * finish cannot hold them for the whole of limits.request_time. */
#define FAIR_CHANCE_NS (3 * NS_PER_S)
/* All that a handshake may be sent, which is enough for a long chain, and many repeats. This
 * also bounds what OpenSSL keeps of records that come early. */
#define MAIL_BYTES_MAX (64 * KIB)
#define MAIL_COST_MIN KIB

struct mail {
	struct list in_mail;
	size_t len;
	uint8_t data[];
};

static void wake_pacer(struct dtls_server *server)
{
	wheel_arm(&server->shard->wheel, &server->pacer, server->shard->now_ns + 1);
}

static void make_ready(struct association *association)
{
	struct dtls_server *server = association->server;

	if (list_is_empty(&server->ready))
		wake_pacer(server);
	if (!list_is_linked(&association->in_ready))
		list_append(&server->ready, &association->in_ready);
}

static void give_up(struct association *association)
{
	shard_count(association->server->shard, dtls_handshakes_timed_out, 1);
	association_forget(association);
}

static uint64_t deadline_ns(const struct association *association)
{
	const struct shard *shard = association->server->shard;

	return hub_silent_since(shard->hub, association->heard_ns, shard->now_ns) +
	       shard->settings->request_ns;
}

static void arm(struct association *association)
{
	struct shard *shard = association->server->shard;
	uint64_t wait_ns = MIN(dtls_pipe_repeat_in_ns(&association->pipe), NEVER - shard->now_ns);

	wheel_arm(&shard->wheel, &association->timer,
		  MIN(shard->now_ns + wait_ns, deadline_ns(association)));
}

static void on_timer(struct timer *timer)
{
	struct association *association = container_of(timer, struct association, timer);

	if (deadline_ns(association) <= association->server->shard->now_ns)
		give_up(association);
	else
		make_ready(association);
}

static void drop_mail(struct association *association, struct mail *mail)
{
	list_remove(&mail->in_mail);
	heap_free(&association->server->shard->heap, mail);
}

/* The first call has no input, since OpenSSL may hold the hello, or owe a repeat. */
static enum dtls_step read_mail(struct association *association)
{
	struct dtls_pipe *pipe = &association->pipe;
	enum dtls_step step = dtls_pipe_shake_hands(pipe);

	list_for_each (node, &association->mail) {
		struct mail *mail = container_of(node, struct mail, in_mail);

		if (step != DTLS_WAITING)
			break;
		pipe->input = bytes_of(mail->data, mail->len);
		step = dtls_pipe_shake_hands(pipe);
		pipe->input.len = 0;
		drop_mail(association, mail);
	}
	return step;
}

static void take_turn(struct association *association)
{
	struct shard *shard = association->server->shard;
	enum dtls_step step = read_mail(association);

	list_remove(&association->in_ready);
	if (step == DTLS_WAITING) {
		arm(association);
	} else if (step == DTLS_DONE) {
		shard_count(shard, dtls_handshakes, 1);
		handshakes_remove(association);
		association_establish(association);
	} else {
		shard_count(shard, dtls_handshakes_failed, 1);
		association_forget(association);
	}
}

static void pace(struct timer *timer)
{
	struct dtls_server *server = container_of(timer, struct dtls_server, pacer);
	unsigned budget = server->shard->credentials->handshakes_per_turn;

	while (budget-- && !list_is_empty(&server->ready))
		take_turn(container_of(server->ready.next, struct association, in_ready));
	if (!list_is_empty(&server->ready))
		wake_pacer(server);
}

void handshakes_init(struct dtls_server *server)
{
	list_init(&server->handshakes);
	list_init(&server->ready);
	timer_init(&server->pacer, pace);
}

bool handshakes_make_room(struct dtls_server *server)
{
	struct association *oldest;

	if (server->handshake_count < HANDSHAKES_MAX)
		return true;
	oldest = container_of(server->handshakes.next, struct association, in_handshakes);
	if (server->shard->now_ns - oldest->heard_ns < FAIR_CHANCE_NS) {
		shard_count(server->shard, drop_dtls_busy, 1);
		return false;
	}
	give_up(oldest);
	return true;
}

void handshakes_add(struct association *association)
{
	list_init(&association->mail);
	list_init(&association->in_ready);
	list_append(&association->server->handshakes, &association->in_handshakes);
	association->server->handshake_count++;
	timer_init(&association->timer, on_timer);
	make_ready(association);
}

void handshakes_remove(struct association *association)
{
	if (association_is_established(association))
		return;
	list_for_each (node, &association->mail)
		drop_mail(association, container_of(node, struct mail, in_mail));
	list_remove(&association->in_ready);
	list_remove(&association->in_handshakes);
	association->server->handshake_count--;
}

void handshakes_receive(struct association *association, struct bytes datagram)
{
	struct shard *shard = association->server->shard;
	size_t cost = MAX(datagram.len, MAIL_COST_MIN);
	struct mail *mail = NULL;

	if (association->mail_bytes + cost <= MAIL_BYTES_MAX)
		mail = heap_alloc(&shard->heap, sizeof(*mail) + datagram.len);
	if (!mail) {
		shard_count(shard, drop_dtls_busy, 1);
		return;
	}
	association->mail_bytes += cost;
	mail->len = datagram.len;
	bytes_copy(mail->data, datagram);
	list_append(&association->mail, &mail->in_mail);
	make_ready(association);
}
