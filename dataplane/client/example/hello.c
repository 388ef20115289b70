/* Says hello in a room, and prints what is said there: hello udp://127.0.0.1:9002 lobby */
#include <poll.h>
#include <stdio.h>
#include <yodel.h>

static void on_event(void *out, const struct yodel_event *event)
{
	if (event->type == YODEL_MESSAGE)
		fprintf(out, "%s: %.*s\n", event->name, (int)event->len, (const char *)event->data);
	else if (event->type == YODEL_GAP || event->reason)
		fprintf(stderr, "%s\n", event->reason ? event->text : "messages were missed");
	fflush(out);
}

int main(int argc, char **argv)
{
	struct yodel_options options = { sizeof(options), .handler = on_event, .context = stdout };
	char error[256] = "usage: hello URL ROOM";
	struct yodel *yodel = argc > 2 ? yodel_open(argv[1], &options, error, sizeof(error)) : NULL;

	if (!yodel || yodel_join(yodel, argv[2], NULL) ||
	    yodel_publish(yodel, argv[2], "hello", 5, 0, NULL)) {
		fprintf(stderr, "%s\n", error);
		return 1;
	}
	while (yodel_process(yodel) == 0)
		poll(&(struct pollfd){ yodel_fd(yodel), POLLIN, 0 }, 1, yodel_timeout_ms(yodel));
	yodel_close(yodel);
	return 1;
}
