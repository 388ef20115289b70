#include "core/errand.h"

#include "core/feed.h"
#include "core/shard.h"

static const enum desk_index desk_for[] = {
	[ERRAND_STORE] = DESK_WRITER,		[ERRAND_FOLLOW] = DESK_FOLLOWER,
	[ERRAND_UNFOLLOW] = DESK_FOLLOWER,	[ERRAND_FETCH_PAST] = DESK_ARCHIVIST,
	[ERRAND_GET_VALUE] = DESK_VALUES,	[ERRAND_CLEAR_VALUE] = DESK_VALUES,
	[ERRAND_COUNT_MEMBERS] = DESK_PRESENCE, [ERRAND_LIST_MEMBERS] = DESK_PRESENCE,
	[ERRAND_LIST_ROOMS] = DESK_PRESENCE,	[ERRAND_WATCH] = DESK_PRESENCE,
	[ERRAND_REPORT] = DESK_PRESENCE,
};

struct errand *errand_new(struct shard *shard, enum errand_kind kind, enum space space,
			  struct bytes name)
{
	struct errand *errand = heap_alloc(&shard->heap, sizeof(*errand) + name.len);

	if (!errand)
		return NULL;
	*errand = (struct errand){ .letter.kind = LETTER_ERRAND,
				   .kind = kind,
				   .space = space,
				   .home = shard->index,
				   .sent_ns = shard->now_ns,
				   .name_len = (uint16_t)name.len };
	list_init(&errand->past.batches);
	list_init(&errand->in_dossier);
	bytes_copy(errand->name, name);
	return errand;
}

void errand_free(struct shard *shard, struct errand *errand)
{
	if (errand->pins_feed)
		feed_unpin(shard, errand->space, errand_name(errand));
	if (errand->batch)
		batch_release(errand->batch, &shard->heap);
	batch_release_all(&errand->past.batches, &shard->heap);
	heap_free(&shard->heap, errand);
}

void errand_send(struct shard *shard, struct errand *errand)
{
	enum desk_index desk = desk_for[errand->kind];

	errand->is_out = true;
	shard->desks_to_ring |= 1U << desk;
	inbox_post(&shard->hub->uplink->desks[desk], &errand->letter);
}

void errand_send_home(struct shard *shard, struct errand *errand)
{
	errand->letter.kind = LETTER_ERRAND;
	shard_post(shard, errand->home, &errand->letter);
}
