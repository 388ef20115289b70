#include <stdio.h>

#include "control/yodelctl/fields.h"
#include "control/yodelctl/grid.h"
#include "control/yodelctl/show.h"

static void show_members(const json_t *room)
{
	static const struct column columns[] = {
		{ "ID", "id", CELL_DIGITS },
		{ "TOKEN", "vouched", CELL_SWITCH },
		{ "NAME", "name", CELL_TEXT },
		{ 0 },
	};
	const json_t *members = json_object_get(room, "first_members");
	size_t count = json_array_size(members);

	if (count)
		putchar('\n');
	grid_print(&(struct grid){ .columns = columns }, members);
	if (number_at(room, "members") > count)
		printf("(and %s more; 'yodelctl sessions --room' lists all)\n",
		       units_count_text(number_at(room, "members") - count).text);
}

void show_room(json_t *room)
{
	bool is_shared = json_is_true(json_object_get(room, "shared"));

	row("room", "%s", text_at(room, "name"));
	if (is_shared)
		row("shared", "yes; members and history are those on this node");
	row("position", "%s", text_at(room, "position"));
	row("members", "%s, and %s by a pattern", count_at(room, "members").text,
	    count_at(room, "pattern_members").text);
	row("delivery", "%s", text_at(room, "delivery"));
	row("history", "%s of %s messages, each for %s", count_at(room, "history").text,
	    count_at(room, "history_limit").text,
	    units_time_text(number_at(room, "history_age_ns")).text);
	if (json_is_integer(json_object_get(room, "last_value_bytes")))
		row("last value", "%s", size_at(room, "last_value_bytes").text);
	else
		row("last value", "%s", is_shared ? "in NATS, if it has one" : "none");
	show_members(room);
}

void show_kick(json_t *session)
{
	printf("kicked session %s, %s\n", text_at(session, "id"), text_at(session, "name"));
}

void show_publish(json_t *receipt)
{
	row("position", "%s", text_at(receipt, "position"));
	row("receivers", "%s", count_at(receipt, "receivers").text);
}
