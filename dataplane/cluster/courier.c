#include "cluster/courier.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/writer.h"

/* What the desk shares with the subscription's callback, which can outlive the courier. The
 * callback fills one side while the desk reads the other. */
struct tray {
	pthread_mutex_t lock;
	_Atomic unsigned references;
	struct desk *desk; /* NULL once the courier is closed */
	unsigned side;
	size_t count;
	struct courier_answer sides[2][COURIER_ANSWERS_MAX];
};

static void release_tray(void *closure)
{
	struct tray *tray = closure;

	if (--tray->references)
		return;
	pthread_mutex_destroy(&tray->lock);
	free(tray);
}

static struct courier_answer answer_of(natsMsg *message)
{
	struct bytes json =
		bytes_of(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message));

	return (struct courier_answer){
		.ticket = strtoull(strrchr(natsMsg_GetSubject(message), '.') + 1, NULL, 10),
		.ack = natsMsg_IsNoResponders(message) ? (struct ack){ .kind = ACK_UNHEARD }
						       : ack_parse(json),
	};
}

static void on_answer(natsConnection *nats UNUSED, natsSubscription *subscription UNUSED,
		      natsMsg *message, void *closure)
{
	struct courier_answer answer = answer_of(message);
	struct tray *tray = closure;

	natsMsg_Destroy(message);
	pthread_mutex_lock(&tray->lock);
	if (tray->desk && tray->count < COURIER_ANSWERS_MAX) {
		tray->sides[tray->side][tray->count++] = answer;
		desk_ring(tray->desk);
	}
	pthread_mutex_unlock(&tray->lock);
}

static bool name_inbox(struct courier *courier)
{
	natsInbox *inbox;

	if (natsInbox_Create(&inbox) != NATS_OK)
		return false;
	snprintf(courier->inbox, sizeof(courier->inbox), "%s.", inbox);
	natsInbox_Destroy(inbox);
	return true;
}

static bool subscribe(struct courier *courier)
{
	struct tray *tray = name_inbox(courier) ? calloc(1, sizeof(*tray)) : NULL;
	char subject[sizeof(courier->inbox) + 1];

	if (!tray)
		return false;
	pthread_mutex_init(&tray->lock, NULL);
	tray->desk = courier->desk;
	tray->references = 2;
	snprintf(subject, sizeof(subject), "%s*", courier->inbox);
	if (natsConnection_Subscribe(&courier->subscription, courier->desk->cluster->nats, subject,
				     on_answer, tray) != NATS_OK) {
		tray->references = 1;
		release_tray(tray);
		return false;
	}
	/* It fails only if the subscription has ended already. */
	if (natsSubscription_SetOnCompleteCB(courier->subscription, release_tray, tray) != NATS_OK)
		tray->references--;
	courier->tray = tray;
	return true;
}

bool courier_is_ready(struct courier *courier)
{
	struct cluster *cluster = courier->desk->cluster;

	return cluster->epoch &&
	       natsConnection_Status(cluster->nats) == NATS_CONN_STATUS_CONNECTED &&
	       (courier->tray || subscribe(courier));
}

void courier_close(struct courier *courier)
{
	struct tray *tray = courier->tray;

	if (!tray)
		return;
	pthread_mutex_lock(&tray->lock);
	tray->desk = NULL;
	pthread_mutex_unlock(&tray->lock);
	natsSubscription_Destroy(courier->subscription);
	release_tray(tray);
}

static bool set_header(natsMsg *message, const char *name, const char *value)
{
	return !value || natsMsgHeader_Set(message, name, value) == NATS_OK;
}

void courier_send(struct courier *courier, const struct courier_request *request)
{
	char reply[sizeof(courier->inbox) + sizeof("18446744073709551615")];
	struct writer out = writer_over(reply, sizeof(reply));
	natsMsg *message;

	writer_text(&out, courier->inbox);
	writer_decimal(&out, request->ticket);
	writer_u8(&out, '\0');
	if (natsMsg_Create(&message, request->subject, reply, (const char *)request->data.data,
			   (int)request->data.len) != NATS_OK)
		return;
	if (set_header(message, "Nats-Msg-Id", request->id) &&
	    set_header(message, "Nats-Expected-Last-Subject-Sequence", request->replaces))
		natsConnection_PublishMsg(courier->desk->cluster->nats, message);
	natsMsg_Destroy(message);
}

size_t courier_collect(struct courier *courier, const struct courier_answer **answers)
{
	struct tray *tray = courier->tray;
	size_t count;

	if (!tray)
		return 0;
	pthread_mutex_lock(&tray->lock);
	*answers = tray->sides[tray->side];
	count = tray->count;
	tray->side ^= 1;
	tray->count = 0;
	pthread_mutex_unlock(&tray->lock);
	return count;
}
