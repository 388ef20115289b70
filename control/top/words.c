#include "control/top/words.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <time.h>

#include "control/top/reading.h"
#include "control/yodelctl/fields.h"

/* OpenSSL decodes the padding too, as zeros. */
static struct bytes decode(uint8_t *buffer, size_t size, const char *base64)
{
	size_t len = strlen(base64), digits = strcspn(base64, "=");

	if (len / 4 * 3 > size ||
	    EVP_DecodeBlock(buffer, (const uint8_t *)base64, (int)len) < (int)(digits * 3 / 4))
		return bytes_of_text("?");
	return bytes_of(buffer, digits * 3 / 4);
}

struct room_text words_room(const json_t *room)
{
	const json_t *name = json_object_get(room, "room");
	uint8_t decoded[roundup(ROOM_NAME_MAX, 3)];
	struct room_text shown = { "" };
	struct writer out = writer_over(shown.text, sizeof(shown.text) - 1);

	escape_text(&out, name ? bytes_of(json_string_value(name), json_string_length(name))
			       : decode(decoded, sizeof(decoded), text_at(room, "room_base64")));
	return shown;
}

/* A rare event must not be rounded to nothing. */
struct units_text words_rate(double per_second)
{
	struct units_text rate = units_count_text((uint64_t)(per_second + 0.5));

	if (per_second > 0 && per_second < 0.95)
		snprintf(rate.text, sizeof(rate.text), "%.1g", per_second);
	return rate;
}

struct units_text words_counter_rate(const json_t *reading, const char *counter)
{
	return words_rate(real_at(json_object_get(reading, "rates"), counter));
}

struct units_text words_drop_rate(const json_t *reading)
{
	const json_t *drops = json_object_get(reading, "drops");
	double sum = 0;

	for (size_t i = 0; i < json_array_size(drops); i++)
		sum += real_at(json_array_get(drops, i), "per_second");
	return words_rate(sum);
}

struct units_text words_percentile(const json_t *reading, const char *kind, const char *name)
{
	const json_t *histogram = json_object_get(json_object_get(reading, "latency"), kind);

	if (!json_is_number(json_object_get(histogram, name)))
		return (struct units_text){ "-" };
	return words_rate(real_at(histogram, name));
}

struct units_text words_time(const json_t *reading)
{
	time_t when = (time_t)number_at(reading, "time");
	struct units_text shown = { "" };
	struct tm parts;

	if (localtime_r(&when, &parts))
		strftime(shown.text, sizeof(shown.text), "%T", &parts);
	return shown;
}
