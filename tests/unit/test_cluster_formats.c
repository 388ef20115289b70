/* What is stored in NATS, and under which subjects: docs/cluster-format.md. */
#include <errno.h>

#include "cluster/ack.h"
#include "cluster/subject.h"
#include "cluster/value.h"
#include "core/glob.h"
#include "tests/unit/support/dice.h"
#include "tests/unit/support/unit.h"

#define LITERAL(text) bytes_of(text, sizeof(text) - 1)
#define NODE UINT64_C(0x0102030405060708)

/* Users' streams hold these bytes, so they never change. */
#define HEAD(messages) "\1r\1\2\3\4\5\6\7\10\0\0\0" messages "\0\5lobby"
#define FROM_ADA "\1\0\0\0\0\0\0\0\7\0\0\0\2\3ada"
#define FROM_BO "\0\0\0\0\0\0\0\1\0\0\0\0\1\2bo"
#define NO_EXTENSION "\0\0"
#define ADAS_MESSAGES "\0\0\0\2hi\0\0\0\0"
#define BOS_MESSAGE "\0\0\0\3yes"
#define BOS_BATCH FROM_BO NO_EXTENSION BOS_MESSAGE
#define RECORD HEAD("\3") NO_EXTENSION FROM_ADA NO_EXTENSION ADAS_MESSAGES BOS_BATCH
#define VALUE_HEAD "\1\0\0\0\0\0\0\0\11\0\0\0\0\0\5\0\0\0\0\0\0\0\0\3\350"

static const struct record_context context = { { 9, 5 << RECORD_INDEX_BITS }, 77, NODE };
static const struct cluster_options options = { .stream = "yodel" };
static struct heap heap;
static struct list batches;

static int set_up(void **state UNUSED)
{
	heap_init(&heap);
	list_init(&batches);
	return 0;
}

static int tear_down(void **state UNUSED)
{
	size_t leaked_bytes;

	batch_release_all(&batches, &heap);
	leaked_bytes = heap.used_bytes;
	heap_destroy(&heap);
	return leaked_bytes ? -1 : 0;
}

static int read_afresh(struct bytes record, enum space *space)
{
	batch_release_all(&batches, &heap);
	return record_open(record, &context, &heap, space, &batches);
}

static void assert_written_as(enum space space, struct bytes expected)
{
	struct bytes room = batch_room(container_of(batches.next, struct batch, in_room));
	size_t len = record_head_len(room);
	uint8_t buffer[1024];
	struct writer out = writer_over(buffer, sizeof(buffer));
	uint32_t messages = 0;

	list_for_each (node, &batches)
		messages += container_of(node, struct batch, in_room)->count;
	record_put_head(&out, space, room, NODE, messages);
	list_for_each (node, &batches) {
		record_put_batch(&out, container_of(node, struct batch, in_room));
		len += record_batch_len(container_of(node, struct batch, in_room));
	}
	assert_int_equal(len, out.len);
	assert_true(bytes_equal(writer_bytes(&out), expected));
}

static void assert_is_the_sample(void)
{
	const struct batch *adas = container_of(batches.next, struct batch, in_room);
	const struct batch *bos = container_of(batches.prev, struct batch, in_room);
	struct excerpt messages = batch_after(adas, 0);

	assert_true(bytes_equal(batch_room(adas), LITERAL("lobby")));
	assert_true(bytes_equal(batch_sender(adas), LITERAL("ada")));
	assert_true(bytes_equal(excerpt_take(&messages), LITERAL("hi")));
	assert_int_equal(excerpt_take(&messages).len, 0);
	assert_true(adas->vouched && !bos->vouched && !adas->is_remote);
	assert_int_equal(adas->sender_id, 7);
	assert_int_equal(bos->sender_id, 256);
	assert_int_equal(adas->first.sequence, context.last.sequence - 2);
	assert_memory_equal(&bos->first, &context.last, sizeof(context.last));
	assert_int_equal(bos->time_ns, 77);
	assert_written_as(SPACE_ROOMS, LITERAL(RECORD));
}

static void a_record_of_version_1_has_these_bytes(void **state UNUSED)
{
	enum space space = SPACE_PATTERNS;

	assert_int_equal(read_afresh(LITERAL(RECORD), &space), 0);
	assert_int_equal(space, SPACE_ROOMS);
	assert_is_the_sample();
}

static void extensions_and_new_flags_are_passed_over(void **state UNUSED)
{
	enum space space;

	assert_int_equal(read_afresh(LITERAL(HEAD("\3") "\0\3new" FROM_ADA "\0\1!" ADAS_MESSAGES
							"\376\0\0\0\0\0\0\1\0\0\0\0\1\2bo"
							"\0\0" BOS_MESSAGE),
				     &space),
			 0);
	assert_is_the_sample();
}

static void another_nodes_channel_is_marked_so(void **state UNUSED)
{
	char record[] = RECORD;
	enum space space;

	record[1] = 'c';
	record[2]++;
	assert_int_equal(read_afresh(LITERAL(record), &space), 0);
	assert_int_equal(space, SPACE_CHANNELS);
	assert_true(container_of(batches.next, struct batch, in_room)->is_remote);
	record[2]--;
	assert_written_as(SPACE_CHANNELS, LITERAL(record));
}

static void assert_refused(struct bytes record)
{
	enum space space;

	assert_int_equal(read_afresh(record, &space), -EPROTO);
	assert_true(list_is_empty(&batches));
}

static void a_malformed_record_gives_nothing(void **state UNUSED)
{
	const struct bytes records[] = {
		LITERAL(RECORD "\0"),
		LITERAL("\2r\1\2\3\4\5\6\7\10\0\0\0\1\0\1x" NO_EXTENSION BOS_BATCH),
		LITERAL("\1p\1\2\3\4\5\6\7\10\0\0\0\1\0\1x" NO_EXTENSION BOS_BATCH),
		LITERAL("\1r\1\2\3\4\5\6\7\10\0\0\0\1\0\0" NO_EXTENSION BOS_BATCH),
		LITERAL(HEAD("\0") NO_EXTENSION),
		LITERAL(HEAD("\1") NO_EXTENSION FROM_ADA NO_EXTENSION ADAS_MESSAGES),
		LITERAL(HEAD("\1") NO_EXTENSION "\0\0\0\0\0\0\0\0\1\0\0\0\0\2bo\0\0" BOS_BATCH),
		LITERAL(HEAD("\1") NO_EXTENSION "\0\0\0\0\0\0\0\0\1\0\0\0\1\2b\n\0\0" BOS_MESSAGE),
		LITERAL(HEAD("\1") NO_EXTENSION "\0\0\0\0\0\0\0\0\1\0\0\0\1\0\0\0" BOS_MESSAGE),
		LITERAL(HEAD("\1") NO_EXTENSION FROM_BO NO_EXTENSION "\377\377\377\377yes"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(records); i++)
		assert_refused(records[i]);
	for (size_t len = 0; len < sizeof(RECORD) - 1; len++)
		assert_refused(bytes_of(RECORD, len));
}

static int read_empty_messages(size_t room_len, uint32_t count)
{
	static const uint8_t room[ROOM_NAME_MAX + 1];
	static uint8_t buffer[5 * RECORD_MESSAGES_MAX];
	struct writer out = writer_over(buffer, sizeof(buffer));
	enum space space;

	record_put_head(&out, SPACE_ROOMS, bytes_of(room, room_len), NODE, count);
	writer_put(&out, LITERAL("\0\0\0\0\0\0\0\0\1"));
	writer_be32(&out, count);
	writer_put(&out, LITERAL("\2bo" NO_EXTENSION));
	while (count--)
		writer_be32(&out, 0);
	return read_afresh(writer_bytes(&out), &space);
}

static void the_largest_record_starts_just_after_the_one_before(void **state UNUSED)
{
	assert_int_equal(read_empty_messages(ROOM_NAME_MAX + 1, 1), -EPROTO);
	assert_int_equal(read_empty_messages(1, RECORD_MESSAGES_MAX + 1), -EPROTO);
	assert_int_equal(read_empty_messages(ROOM_NAME_MAX, RECORD_MESSAGES_MAX), 0);
	assert_int_equal(container_of(batches.next, struct batch, in_room)->first.sequence,
			 record_position(9, 4).sequence + 1);
}

static void assert_batches_are_sound(void)
{
	uint64_t next = container_of(batches.next, struct batch, in_room)->first.sequence;

	list_for_each (node, &batches) {
		struct batch *batch = container_of(node, struct batch, in_room);
		struct excerpt rest = batch_after(batch, UINT64_MAX);

		assert_int_equal(batch->first.sequence, next);
		assert_ptr_equal(rest.next, batch_body(batch) + batch->body_len);
		next += batch->count;
	}
	assert_int_equal(next, context.last.sequence + 1);
}

static void a_damaged_record_is_refused_or_sound(void **state UNUSED)
{
	struct dice dice = dice_seeded(1);
	unsigned accepted = 0;

	for (unsigned round = 0; round < 20000; round++) {
		uint8_t record[sizeof(RECORD) - 1] = RECORD;
		enum space space;

		for (unsigned changes = 1 + dice_roll(&dice, 3); changes; changes--)
			record[dice_roll(&dice, sizeof(record))] =
				(uint8_t)dice_roll(&dice, dice_chance(&dice, 50) ? 6 : 256);
		if (read_afresh(bytes_of(record, sizeof(record)), &space)) {
			assert_true(list_is_empty(&batches));
			continue;
		}
		assert_batches_are_sound();
		accepted++;
	}
	assert_in_range(accepted, 1000, 19000);
}

static void a_value_of_version_1_has_these_bytes(void **state UNUSED)
{
	uint8_t head[VALUE_HEAD_BYTES];
	struct writer out = writer_over(head, sizeof(head));
	struct value value;
	struct batch *batch;

	assert_true(value_split(LITERAL(VALUE_HEAD HEAD("\1") NO_EXTENSION BOS_BATCH), &value));
	assert_false(value_has_expired(&value, 999));
	assert_true(value_has_expired(&value, 1000));
	assert_int_equal(value_read_batch(&value, LITERAL("other"), 0, &heap, &batch), -EPROTO);
	assert_int_equal(value_read_batch(&value, LITERAL("lobby"), 0, &heap, &batch), 0);
	assert_memory_equal(&batch->first, &context.last, sizeof(context.last));
	batch_release(batch, &heap);
	value_put_head(&out, &value);
	assert_true(bytes_equal(writer_bytes(&out), LITERAL(VALUE_HEAD)));

	assert_true(value_split(LITERAL(VALUE_HEAD RECORD), &value));
	assert_int_equal(value_read_batch(&value, LITERAL("lobby"), 0, &heap, &batch), -EPROTO);
	assert_false(value_split(bytes_of(VALUE_HEAD, VALUE_HEAD_BYTES - 1), &value));
	assert_false(value_split(LITERAL("\2" VALUE_HEAD), &value));
}

static void the_latest_value_of_the_present_log_wins(void **state UNUSED)
{
	const struct position early = { 9, 1 }, late = { 9, 2 }, of_former_log = { 8, 3 };

	assert_true(value_outranks(late, early, 9));
	assert_true(value_outranks(late, late, 9));
	assert_false(value_outranks(early, late, 9));
	assert_true(value_outranks(early, of_former_log, 9));
	assert_false(value_outranks(of_former_log, early, 9));
}

static void assert_subject(enum space space, const char *name, const char *expected)
{
	struct subject subject = subject_of(&options, AREA_LOG, space, bytes_of_text(name));

	assert_string_equal(subject.text, expected);
}

static void names_have_these_subjects(void **state UNUSED)
{
	assert_subject(SPACE_ROOMS, "lobby", "yodel.log.r.lobby_");
	assert_subject(SPACE_CHANNELS, "lobby", "yodel.log.c.lobby_");
	assert_subject(SPACE_ROOMS, "news.sport", "yodel.log.r.news%2E.sport_");
	assert_subject(SPACE_ROOMS, "a *", "yodel.log.r.a%20.%2A._");
	assert_subject(SPACE_ROOMS, "::::::::", "yodel.log.r.%3A.%3A.%3A.%3A.%3A.%3A.%3A%3A_");
	assert_subject(SPACE_PATTERNS, "news.s*", "yodel.log.r.news%2E.>");
	assert_subject(SPACE_PATTERNS, "*.sport", "yodel.log.r.>");
}

/* Reads the name back as the manual says, which shows that no two names share a subject. */
static void assert_stands_for(const char *subject, struct bytes name)
{
	const char *at = subject + strlen("yodel.log.r.");
	uint8_t buffer[ROOM_NAME_MAX];
	struct writer out = writer_over(buffer, sizeof(buffer));

	assert_null(strstr(subject, ".."));
	for (; *at != '_'; at++) {
		assert_true(*at > ' ' && *at < 127 && *at != '*' && *at != '>');
		if (*at == '%') {
			writer_u8(&out, (uint8_t)strtoul((char[]){ at[1], at[2], 0 }, NULL, 16));
			at += 2;
		} else if (*at != '.') {
			writer_u8(&out, (uint8_t)*at);
		}
	}
	assert_string_equal(at, "_");
	assert_true(bytes_equal(writer_bytes(&out), name));
}

static void any_name_has_a_valid_subject_of_its_own(void **state UNUSED)
{
	struct dice dice = dice_seeded(2);

	for (unsigned round = 0; round < 5000; round++) {
		uint8_t name[ROOM_NAME_MAX] = { 0 };
		struct bytes room =
			bytes_of(name, round ? 1 + dice_roll(&dice, 256) : sizeof(name));

		dice_fill(&dice, name, round ? room.len : 0);
		assert_stands_for(subject_of(&options, AREA_LOG, SPACE_ROOMS, room).text, room);
	}
}

static struct bytes make_text(struct dice *dice, char text[12], const char *letters)
{
	size_t len = 1 + dice_roll(dice, 12);

	for (size_t i = 0; i < len; i++)
		text[i] = letters[dice_roll(dice, strlen(letters))];
	return bytes_of(text, len);
}

static void a_patterns_wildcard_covers_every_name_that_it_matches(void **state UNUSED)
{
	struct dice dice = dice_seeded(3);
	unsigned narrow = 0;

	for (unsigned round = 0; round < 200000; round++) {
		char texts[2][12];
		struct bytes glob = make_text(&dice, texts[0], "a......**?\\[]");
		struct bytes name = make_text(&dice, texts[1], "a......*");
		struct subject wildcard, subject;
		size_t stem_len;

		if (!glob_matches(glob, name))
			continue;
		wildcard = subject_of(&options, AREA_LOG, SPACE_PATTERNS, glob);
		subject = subject_of(&options, AREA_LOG, SPACE_ROOMS, name);
		stem_len = strlen(wildcard.text) - 1;
		assert_string_equal(wildcard.text + stem_len - 1, ".>");
		assert_memory_equal(wildcard.text, subject.text, stem_len);
		assert_true(strlen(subject.text) > stem_len);
		narrow += stem_len > strlen("yodel.log.r.");
	}
	assert_true(narrow > 1000);
}

#define ERROR(code, text) \
	"{\"error\":{\"code\":503,\"err_code\":" #code ",\"description\":\"" text \
	"\"},\"stream\":\"yodel\",\"seq\":0}"

static void only_a_clear_answer_is_believed(void **state UNUSED)
{
	static const struct {
		const char *json;
		enum ack_kind kind;
		uint64_t sequence;
	} answers[] = {
		{ "{\"stream\":\"error\", \"seq\":12}", ACK_DONE, 12 },
		{ "{\"stream\":\"seq\", \"seq\":3,\"duplicate\": true}", ACK_DUPLICATE, 3 },
		{ "{\"stream\":\"yodel\",\"seq\":0,\"duplicate\": true}", ACK_UNCLEAR, 0 },
		{ "{\"type\":\"stream_msg_delete_response\",\"success\":true}", ACK_DONE, 0 },
		{ ERROR(10077, "maximum bytes exceeded"), ACK_FULL, 0 },
		{ ERROR(10077, "store is closed"), ACK_UNCLEAR, 0 },
		{ ERROR(10054, "message size exceeds maximum allowed"), ACK_TOO_LARGE, 0 },
		{ ERROR(10071, "wrong last sequence: 4"), ACK_CONFLICT, 0 },
		{ ERROR(10008, "JetStream system temporarily unavailable"), ACK_UNCLEAR, 0 },
		{ "{\"error\":{\"description\":\"cut sho", ACK_UNCLEAR, 0 },
		{ "", ACK_UNCLEAR, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
		struct ack ack = ack_parse(bytes_of_text(answers[i].json));

		assert_int_equal(ack.kind, answers[i].kind);
		assert_int_equal(ack.sequence, answers[i].sequence);
	}
}

#define WITH_HEAP(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_HEAP(a_record_of_version_1_has_these_bytes),
		WITH_HEAP(extensions_and_new_flags_are_passed_over),
		WITH_HEAP(another_nodes_channel_is_marked_so),
		WITH_HEAP(a_malformed_record_gives_nothing),
		WITH_HEAP(the_largest_record_starts_just_after_the_one_before),
		WITH_HEAP(a_damaged_record_is_refused_or_sound),
		WITH_HEAP(a_value_of_version_1_has_these_bytes),
		cmocka_unit_test(the_latest_value_of_the_present_log_wins),
		cmocka_unit_test(names_have_these_subjects),
		cmocka_unit_test(any_name_has_a_valid_subject_of_its_own),
		cmocka_unit_test(a_patterns_wildcard_covers_every_name_that_it_matches),
		cmocka_unit_test(only_a_clear_answer_is_believed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
