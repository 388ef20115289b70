#include "proto/admin/exposition.h"

#include "base/macros.h"

#define PUT(out, ...) put_all(out, (const char *const[]){ __VA_ARGS__, NULL })

static void put_all(struct writer *out, const char *const *texts)
{
	for (; *texts; texts++)
		writer_text(out, *texts);
}

static void put_name(const struct exposition *page, const char *before)
{
	writer_text(page->out, before);
	writer_put(page->out, writer_bytes(&page->name));
}

void exposition_name(struct exposition *page, const char *first, const char *second)
{
	page->name = writer_over(page->name_buffer, sizeof(page->name_buffer));
	PUT(&page->name, "yodel_", first, second);
}

void exposition_family(struct exposition *page, const char *type, const char *label,
		       const char *help)
{
	page->label = label;
	if (page->is_reference) {
		put_name(page, "| `");
		if (label)
			PUT(page->out, "{", label, "}");
		PUT(page->out, "` | ", type, " | ", help, " |\n");
	} else {
		put_name(page, "# HELP ");
		PUT(page->out, " ", help, "\n");
		put_name(page, "# TYPE ");
		PUT(page->out, " ", type, "\n");
	}
}

void exposition_put_seconds(struct writer *out, uint64_t ns)
{
	uint64_t rest = ns % NS_PER_S;

	writer_decimal(out, ns / NS_PER_S);
	if (rest)
		writer_u8(out, '.');
	for (uint64_t place = NS_PER_S / 10; rest; rest %= place, place /= 10)
		writer_u8(out, (uint8_t)('0' + rest / place));
}

void exposition_sample(struct exposition *page, struct sample sample)
{
	if (page->is_reference)
		return;
	put_name(page, "");
	if (sample.suffix)
		writer_text(page->out, sample.suffix);
	if (sample.label_value)
		PUT(page->out, "{", page->label, "=\"", sample.label_value, "\"}");
	writer_u8(page->out, ' ');
	if (sample.is_ns)
		exposition_put_seconds(page->out, sample.value);
	else
		writer_decimal(page->out, sample.value);
	writer_u8(page->out, '\n');
}
