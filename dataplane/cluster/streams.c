#include "cluster/streams.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cluster/connection.h"
#include "cluster/jetstream.h"
#include "cluster/record.h"
#include "cluster/subject.h"

#define DESCRIPTION_START "Yodel format "
#define EPOCH_MARK ", epoch "
#define AUTO_REPLICAS 3

/* Each of these would add, hide or change messages, or keep them from being acknowledged. */
static const char *const unwanted[] = { "no_ack", "sealed", "mirror", "sources",
					"subject_transform" };

static json_t *wildcard(const struct cluster *cluster, const char *area)
{
	return json_sprintf("%s.%s.>", cluster->options->stream, area);
}

/* The settings that Yodel relies on. The others are the operator's to tune. */
static json_t *essentials(const struct cluster *cluster, enum stream_index stream)
{
	if (stream == STREAM_LAST)
		return json_pack("{s[o] ss ss si sb sb}", "subjects", wildcard(cluster, AREA_LAST),
				 "retention", "limits", "discard", "new", "max_msgs_per_subject", 1,
				 "deny_delete", false, "deny_purge", false);
	return json_pack("{s[o] ss ss si s{soso}}", "subjects", wildcard(cluster, AREA_LOG),
			 "retention", "limits", "discard", "old", "max_msgs_per_subject", -1,
			 "republish", "src", wildcard(cluster, AREA_LOG), "dest",
			 wildcard(cluster, AREA_LIVE));
}

static json_t *new_description(enum stream_index stream)
{
	uint64_t epoch = 0;

	if (stream == STREAM_LAST)
		return json_sprintf(DESCRIPTION_START "%d", RECORD_VERSION);
	while (!epoch)
		arc4random_buf(&epoch, sizeof(epoch));
	return json_sprintf(DESCRIPTION_START "%d" EPOCH_MARK "%016" PRIx64, RECORD_VERSION, epoch);
}

static int ask_to_create(struct cluster *cluster, enum stream_index stream, uint64_t replicas,
			 json_t **info, struct error *error)
{
	const struct cluster_options *options = cluster->options;
	bool is_log = stream == STREAM_LOG;
	json_t *config = essentials(cluster, stream);

	json_object_update_new(
		config,
		json_pack(
			"{ss so ss sI sI sI sI}", "name", jetstream_name(cluster, stream).text,
			"description", new_description(stream), "storage", "file", "num_replicas",
			(json_int_t)replicas, "max_bytes",
			(json_int_t)(is_log ? options->storage_bytes : options->last_storage_bytes),
			"max_age", (json_int_t)(is_log ? options->retention_ns : 0),
			"duplicate_window",
			(json_int_t)MIN(2 * options->wait_ns, options->retention_ns)));
	return jetstream_ask(cluster, "STREAM.CREATE", stream, config, info, error);
}

static int create(struct cluster *cluster, enum stream_index stream, json_t **info,
		  struct error *error)
{
	struct stream_name name = jetstream_name(cluster, stream);
	uint64_t wanted = cluster->options->replicas, replicas = wanted ?: AUTO_REPLICAS;
	int status = ask_to_create(cluster, stream, replicas, info, error);

	if (!wanted && (status == -ENOTSUP || (status == -EHOSTDOWN &&
					       connection_count_servers(cluster) < AUTO_REPLICAS)))
		status = ask_to_create(cluster, stream, replicas = 1, info, error);
	if (status == 0)
		log_info("made the stream %s, with %" PRIu64 " %s", name.text, replicas,
			 replicas == 1 ? "replica" : "replicas");
	if (status == -EEXIST) /* another node was first */
		return jetstream_ask(cluster, "STREAM.INFO", stream, NULL, info, error);
	if (status == 0 || status == -EAGAIN)
		return status;
	return error_set(error, status == -EHOSTDOWN ? -EAGAIN : -EINVAL,
			 "cannot make the stream %s: %s; check cluster.replicas, cluster.%s and "
			 "cluster.stream against what NATS has",
			 name.text, error->text, stream == STREAM_LOG ? "storage" : "last_storage");
}

/* NATS leaves out some settings that are off. */
static bool is_as_needed(const json_t *found, const json_t *needed)
{
	return json_equal(found ?: json_false(), needed);
}

static void add_fault(struct error *faults, const char *field, const json_t *found,
		      const json_t *needed)
{
	char *is = json_dumps(found, JSON_COMPACT | JSON_ENCODE_ANY);
	char *must = json_dumps(needed, JSON_COMPACT | JSON_ENCODE_ANY);

	error_format(faults, "%s%s is %.60s and must be %s; ", faults->text, field, is ?: "unset",
		     must ?: "unset");
	free(is);
	free(must);
}

static struct error find_faults(struct cluster *cluster, enum stream_index stream,
				const json_t *config)
{
	uint64_t window_ns =
		(uint64_t)json_integer_value(json_object_get(config, "duplicate_window"));
	json_t *needs = essentials(cluster, stream), *needed;
	struct error faults = { "" };
	const char *field;

	json_object_foreach(needs, field,
			    needed) if (!is_as_needed(json_object_get(config, field), needed))
		add_fault(&faults, field, json_object_get(config, field), needed);
	json_decref(needs);
	for (size_t i = 0; i < ARRAY_SIZE(unwanted); i++)
		if (!is_as_needed(json_object_get(config, unwanted[i]), json_false()))
			add_fault(&faults, unwanted[i], json_object_get(config, unwanted[i]), NULL);
	if (stream == STREAM_LOG && window_ns < cluster->options->wait_ns)
		error_format(&faults,
			     "%sduplicate_window is %s and must be at least cluster.wait, %s; ",
			     faults.text, units_time_text(window_ns).text,
			     units_time_text(cluster->options->wait_ns).text);
	return faults;
}

/* Gives 0 for a description that is not Yodel's. */
static unsigned long read_description(const json_t *config, uint64_t *epoch)
{
	const char *text = json_string_value(json_object_get(config, "description")) ?: "";
	unsigned long version;
	char *rest;

	*epoch = 0;
	if (strncmp(text, DESCRIPTION_START, strlen(DESCRIPTION_START)) != 0)
		return 0;
	version = strtoul(text + strlen(DESCRIPTION_START), &rest, 10);
	if (strncmp(rest, EPOCH_MARK, strlen(EPOCH_MARK)) == 0)
		*epoch = strtoull(rest + strlen(EPOCH_MARK), NULL, 16);
	return version;
}

static int check(struct cluster *cluster, enum stream_index stream, const json_t *info,
		 uint64_t *epoch, struct error *error)
{
	const json_t *config = json_object_get(info, "config");
	struct stream_name name = jetstream_name(cluster, stream);
	unsigned long version = read_description(config, epoch);
	struct error faults;

	if (version && version != RECORD_VERSION)
		return error_set(error, -EINVAL,
				 "the stream %s is in format %lu, and this release has format %d; "
				 "run the release that made it, or choose another cluster.stream",
				 name.text, version, RECORD_VERSION);
	faults = find_faults(cluster, stream, config);
	if (!version || (stream == STREAM_LOG && !*epoch))
		error_format(&faults, "%sdescription is not one that Yodel wrote; ", faults.text);
	if (!*faults.text)
		return 0;
	return error_set(error, -EINVAL,
			 "the stream %s is set up otherwise: %.350sedit it, delete it for Yodel to "
			 "make anew, or choose another cluster.stream",
			 name.text, faults.text);
}

/* A replica that has no leader may answer too, with what it last knew. */
static int read_state(const json_t *info, struct log_state *state, struct error *error)
{
	const json_t *group = json_object_get(info, "cluster");
	const json_t *numbers = json_object_get(info, "state");
	const char *leader = json_string_value(json_object_get(group, "leader")) ?: "";

	if (!*leader && json_object_get(group, "replicas"))
		return error_set(error, -EAGAIN, "the stream has no leader");
	state->first = (uint64_t)json_integer_value(json_object_get(numbers, "first_seq"));
	state->last = (uint64_t)json_integer_value(json_object_get(numbers, "last_seq"));
	for (state->leader = 0; *leader; leader++)
		state->leader = state->leader * 131 + (uint8_t)*leader;
	return 0;
}

static int survey(struct cluster *cluster, enum stream_index stream, struct log_state *state,
		  bool *was_missing, struct error *error)
{
	uint64_t asked_ns = clock_now_ns();
	json_t *info = NULL;
	int status = jetstream_ask(cluster, "STREAM.INFO", stream, NULL, &info, error);

	if (status == 0)
		cluster->round_trip_ns = clock_now_ns() - asked_ns;
	*was_missing = status == -ENOENT;
	if (*was_missing)
		status = create(cluster, stream, &info, error);
	status = status ?: check(cluster, stream, info, &state->epoch, error);
	status = status ?: read_state(info, state, error);
	json_decref(info);
	return status == 0 || status == -EINVAL ? status : -EAGAIN;
}

int streams_survey(struct cluster *cluster, bool is_thorough, struct log_state *state,
		   struct error *error)
{
	struct log_state unused;
	bool was_missing;
	int status = survey(cluster, STREAM_LOG, state, &was_missing, error);

	if (status || !(is_thorough || was_missing))
		return status;
	return survey(cluster, STREAM_LAST, &unused, &was_missing, error);
}
