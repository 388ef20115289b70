#include "control/config/value.h"

#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/un.h>

#include "base/units.h"
#include "base/writer.h"
#include "control/config/cpus.h"
#include "control/config/lists.h"

#define SOCKET_PATH_MAX (sizeof(((struct sockaddr_un *)NULL)->sun_path) - 1)

static struct units_text digits_text(uint64_t number)
{
	struct units_text out;

	snprintf(out.text, sizeof(out.text), "%" PRIu64, number);
	return out;
}

static const struct number_type {
	const char *noun;
	int (*parse)(const char *text, uint64_t *number);
	struct units_text (*text)(uint64_t number);
} number_types[] = {
	[VALUE_COUNT] = { "a number", units_parse_count, digits_text },
	[VALUE_COUNT_OR_AUTO] = { "auto, or a number", units_parse_count, digits_text },
	[VALUE_POWER_OF_TWO] = { "a power of two", units_parse_count, digits_text },
	[VALUE_SIZE] = { "a size", units_parse_size, units_size_text },
	[VALUE_TIME] = { "a time", units_parse_time, units_time_text },
};

static void describe_range(const struct value_form *form, struct writer *out)
{
	const struct number_type *type = &number_types[form->type];

	writer_text(out, type->noun);
	writer_text(out, " from ");
	writer_text(out, type->text(form->min).text);
	writer_text(out, " to ");
	writer_text(out, type->text(form->max).text);
}

static void describe_choices(const char *const *choice, struct writer *out)
{
	for (; *choice; choice++) {
		if (out->len)
			writer_text(out, choice[1] ? ", " : " or ");
		writer_text(out, *choice);
	}
}

static void describe(const struct value_form *form, struct writer *out)
{
	switch (form->type) {
	case VALUE_SWITCH:
		return writer_text(out, "yes or no");
	case VALUE_CHOICE:
		return describe_choices(form->choices, out);
	case VALUE_TEXT:
		return writer_text(out, form->description);
	case VALUE_SOCKET:
		writer_text(out, "a path or an abstract @name, of at most ");
		writer_decimal(out, SOCKET_PATH_MAX);
		return writer_text(out, " bytes");
	case VALUE_GROUP:
		return writer_text(out, "the name or number of a group on this host");
	case VALUE_CPUS:
		return writer_text(out, "a list of CPUs such as 2-5,8");
	case VALUE_ORIGINS:
		return writer_text(out,
				   "up to 64 origins such as https://example.com:8443, with no "
				   "path, or *");
	case VALUE_PREFIXES:
		return writer_text(out, "up to 1024 addresses or prefixes such as 10.0.0.0/8");
	default:
		return describe_range(form, out);
	}
}

struct value_description value_describe(const struct value_form *form)
{
	struct value_description description = { "" };
	struct writer out = writer_over(description.text, sizeof(description.text) - 1);

	describe(form, &out);
	return description;
}

static int parse_number(const struct value_form *form, const char *text, uint64_t *number)
{
	int status;

	if (form->type == VALUE_COUNT_OR_AUTO && strcasecmp(text, "auto") == 0) {
		*number = 0;
		return 0;
	}
	status = number_types[form->type].parse(text, number);
	if (status)
		return status;
	if (*number < form->min || *number > form->max)
		return -ERANGE;
	return form->type != VALUE_POWER_OF_TWO || powerof2(*number) ? 0 : -ERANGE;
}

static int parse_choice(const char *const *choices, const char *text, unsigned *index)
{
	for (*index = 0; choices[*index]; ++*index)
		if (*text && strcasecmp(choices[*index], text) == 0)
			return 0;
	return -EINVAL;
}

static int parse_switch(const char *text, bool *on)
{
	static const char *const pairs[] = { "no", "yes", "false", "true", "off",
					     "on", "0",	  "1",	   NULL };
	unsigned index;
	int status = parse_choice(pairs, text, &index);

	*on = index % 2;
	return status;
}

static int parse_group(const char *text, int *id)
{
	const struct group *group = getgrnam(text);
	uint64_t number;

	if (group)
		*id = (int)group->gr_gid;
	else if (units_parse_count(text, &number) == 0 && number <= INT_MAX)
		*id = (int)number;
	else
		*id = -1;
	return *id < 0 && *text ? -ENOENT : 0;
}

static int parse(const struct value_form *form, const char *text, void *field)
{
	switch (form->type) {
	case VALUE_SWITCH:
		return parse_switch(text, field);
	case VALUE_CHOICE:
		return parse_choice(form->choices, text, field);
	case VALUE_TEXT:
		*(const char **)field = text;
		return 0;
	case VALUE_SOCKET:
		*(const char **)field = text;
		return strlen(text) > SOCKET_PATH_MAX || strcmp(text, "@") == 0 ? -EINVAL : 0;
	case VALUE_GROUP:
		return parse_group(text, field);
	case VALUE_CPUS:
		return cpus_parse(text, field);
	case VALUE_ORIGINS:
		return lists_parse_origins(text, field);
	case VALUE_PREFIXES:
		return lists_parse_prefixes(text, field);
	default:
		return parse_number(form, text, field);
	}
}

static const char *units_hint(enum value_type type)
{
	if (type == VALUE_SIZE)
		return ", in bytes or with K, M or G";
	return type == VALUE_TIME ? ", with us, ms, s, m or h" : "";
}

int value_parse(const struct value_form *form, const char *text, void *field, struct error *error)
{
	int status = parse(form, text, field);

	if (status == 0)
		return 0;
	return error_set(error, status, "'%.120s' is not %s%s", text, value_describe(form).text,
			 status == -EINVAL ? units_hint(form->type) : "");
}

bool value_is_same(const struct value_form *form, const char *a, const char *b)
{
	uint64_t first = 0, second = 0;

	if (form->type >= VALUE_TEXT)
		return strcmp(a, b) == 0;
	parse(form, a, &first);
	parse(form, b, &second);
	return first == second;
}

size_t value_size(const struct value_form *form)
{
	switch (form->type) {
	case VALUE_SWITCH:
		return sizeof(bool);
	case VALUE_CHOICE:
	case VALUE_GROUP:
		return sizeof(int);
	case VALUE_TEXT:
	case VALUE_SOCKET:
		return sizeof(const char *);
	case VALUE_CPUS:
		return sizeof(struct cpu_list);
	case VALUE_ORIGINS:
		return sizeof(struct origin_list);
	case VALUE_PREFIXES:
		return sizeof(struct prefix_list);
	default:
		return sizeof(uint64_t);
	}
}
