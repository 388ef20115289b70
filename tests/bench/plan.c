#include "tests/bench/plan.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/escape.h"
#include "client/command/argument.h"
#include "tests/bench/payload.h"
#include "tests/bench/protocol.h"
#include "tests/bench/raw/device.h"
#include "tests/bench/target.h"

#define DEFAULT_DURATION_NS (5 * NS_PER_S)
/* At a fixed rate the window only bounds memory, so it should seldom be what holds a send back. */
#define OPEN_LOOP_WINDOW 4096
/* The tape holds a message for each room. */
#define ROOMS_BYTES_MAX (256 * MIB)

static const char usage[] =
	"Usage: yodel-bench echo URL [OPTION]...\n"
	"       yodel-bench fanout URL [OPTION]...\n"
	"       yodel-bench publish URL [OPTION]...\n"
	"       yodel-bench sink URL [OPTION]...\n"
	"Loads a listener, checks every byte that comes back, and reports rate and latency.\n"
	"\n"
	"  echo     every connection sends, and hears itself\n"
	"  fanout   one publisher sends to a room that every connection has joined\n"
	"  publish  every connection sends to a room, and waits for acknowledgements\n"
	"  sink     count what a udp:// URL sends unasked, with --xdp or --memif\n"
	"\n"
	"  tcp://HOST:PORT, unix:/path, unix:@name  echo, or line chat\n"
	"  tls://HOST:PORT                          the same, over TLS\n"
	"  udp://HOST:PORT                          echo, or datagram chat\n"
	"  ws://HOST:PORT[/PATH]                    WebSocket, at /echo or /rooms/NAME\n"
	"  redis://HOST:PORT, nats://HOST:PORT      fanout, or publish (to JetStream)\n"
	"\n"
	"  -c, --connections N  how many receive, or publish (1)\n"
	"  -w, --window N       messages in flight from each sender (1; 4096 with --rate)\n"
	"  -s, --size SIZE      of each message (64)\n"
	"  -d, --duration TIME  how long to send (5s, unless there is a --count)\n"
	"  -n, --count N        how many messages to send in all\n"
	"  -r, --rate N         send N a second in all, and time each from when it was due\n"
	"  -t, --timeout TIME   after which a message counts as lost (5s)\n"
	"      --room NAME      for fanout and publish (a new one)\n"
	"      --rooms N        publish to that many in turn, from NAME.00000\n"
	"      --publisher URL  where fanout's publisher connects, if to another node\n"
	"      --fec            ask for parity packets, for fanout over udp://\n"
	"      --gso            hand the kernel each burst whole, for echo over udp://\n"
	"      --uring          carry echo over tcp:// or unix: on io_uring, spinning\n"
	"      --xdp INTERFACE  carry udp:// in raw frames on AF_XDP, spinning; needs root\n"
	"      --memif SOCKET   the same, as the memif client of a /path or an @name\n"
	"      --ca FILE        whom to trust, for tls:// (the system's authorities)\n"
	"      --insecure       accept any certificate, for tls://\n"
	"      --server-pid N   report that process's CPU time for each delivery\n"
	"      --spin           poll without sleeping, for a generator with a core of its own\n"
	"      --json           report as one JSON object\n"
	"      --help, --version\n"
	"\n"
	"Exits 1 if anything was lost or wrong, and 2 on a wrong call.\n";

enum {
	OPTION_ROOM = 256,
	OPTION_ROOMS,
	OPTION_PUBLISHER,
	OPTION_FEC,
	OPTION_GSO,
	OPTION_URING,
	OPTION_XDP,
	OPTION_MEMIF,
	OPTION_CA,
	OPTION_INSECURE,
	OPTION_SERVER_PID,
	OPTION_SPIN,
	OPTION_JSON,
	OPTION_HELP,
	OPTION_VERSION
};

static const struct option options[] = {
	{ "connections", required_argument, NULL, 'c' },
	{ "window", required_argument, NULL, 'w' },
	{ "size", required_argument, NULL, 's' },
	{ "duration", required_argument, NULL, 'd' },
	{ "count", required_argument, NULL, 'n' },
	{ "rate", required_argument, NULL, 'r' },
	{ "timeout", required_argument, NULL, 't' },
	{ "room", required_argument, NULL, OPTION_ROOM },
	{ "rooms", required_argument, NULL, OPTION_ROOMS },
	{ "publisher", required_argument, NULL, OPTION_PUBLISHER },
	{ "fec", no_argument, NULL, OPTION_FEC },
	{ "gso", no_argument, NULL, OPTION_GSO },
	{ "uring", no_argument, NULL, OPTION_URING },
	{ "xdp", required_argument, NULL, OPTION_XDP },
	{ "memif", required_argument, NULL, OPTION_MEMIF },
	{ "ca", required_argument, NULL, OPTION_CA },
	{ "insecure", no_argument, NULL, OPTION_INSECURE },
	{ "server-pid", required_argument, NULL, OPTION_SERVER_PID },
	{ "spin", no_argument, NULL, OPTION_SPIN },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, OPTION_HELP },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{ 0 },
};

static int take_room(struct plan *plan, struct error *error)
{
	if (!optarg[0] || strlen(optarg) > PLAN_ROOM_MAX || !escape_is_plain(bytes_of_text(optarg)))
		return error_set(error, -EINVAL, "--room takes 1 to %d bytes of printable text",
				 PLAN_ROOM_MAX);
	snprintf(plan->room, sizeof(plan->room), "%s", optarg);
	return 0;
}

static int take_server_pid(struct plan *plan, struct error *error)
{
	/* The kernel's own limit. A larger number would wrap round in a clock's id. */
	int failure = argument_count("server-pid", 4 * MIB, &plan->server_pid, error);

	if (!failure && clock_getcpuclockid((pid_t)plan->server_pid, &plan->server_clock))
		return error_set(error, -EINVAL, "--server-pid: this host has no process %s",
				 optarg);
	return failure;
}

static int take_device(const struct plan *plan, const char **name, struct error *error)
{
	if (plan->xdp_interface || plan->memif_socket)
		return error_set(error, -EINVAL, "give only one --xdp or --memif");
	if (!optarg[0] || !escape_is_plain(bytes_of_text(optarg)))
		return error_set(error, -EINVAL, "--xdp and --memif take a printable name");
	*name = optarg;
	return 0;
}

static int take_option(struct plan *plan, int option, struct error *error)
{
	switch (option) {
	case 'c':
		return argument_count("connections", 1000000, &plan->connections, error);
	case 'w':
		return argument_count("window", 1000000, &plan->window, error);
	case 's':
		return argument_size("size", PAYLOAD_MIN, PAYLOAD_MAX, &plan->size_bytes, error);
	case 'd':
		return argument_time("duration", &plan->duration_ns, error);
	case 'n':
		return argument_count("count", INT64_MAX, &plan->count, error);
	case 'r':
		return argument_count("rate", NS_PER_S, &plan->rate, error);
	case 't':
		return argument_time("timeout", &plan->timeout_ns, error);
	case OPTION_ROOM:
		return take_room(plan, error);
	case OPTION_ROOMS:
		return argument_count("rooms", PLAN_ROOMS_MAX, &plan->rooms, error);
	case OPTION_PUBLISHER:
		plan->publisher_text = optarg;
		return 0;
	case OPTION_FEC:
		plan->uses_fec = true;
		return 0;
	case OPTION_GSO:
		plan->uses_gso = true;
		return 0;
	case OPTION_URING:
		plan->uses_uring = true;
		return 0;
	case OPTION_XDP:
		return take_device(plan, &plan->xdp_interface, error);
	case OPTION_MEMIF:
		return take_device(plan, &plan->memif_socket, error);
	case OPTION_CA:
		plan->ca_file = optarg;
		return 0;
	case OPTION_INSECURE:
		plan->is_insecure = true;
		return 0;
	case OPTION_SERVER_PID:
		return take_server_pid(plan, error);
	case OPTION_SPIN:
		plan->spins = true;
		return 0;
	case OPTION_JSON:
		plan->prints_json = true;
		return 0;
	case OPTION_HELP:
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	case OPTION_VERSION:
		puts("yodel-bench " YODEL_VERSION);
		exit(EXIT_SUCCESS);
	default: /* getopt has said what is wrong */
		return error_set(error, -EINVAL, "see 'yodel-bench --help'");
	}
}

static int check_options(const struct plan *plan, struct error *error)
{
	if (plan->uses_fec && plan->protocol != &datagram_chat && plan->protocol != &raw_chat)
		return error_set(error, -EINVAL, "--fec applies only to fanout over udp://");
	if (plan->uses_gso && plan->protocol != &datagram_echo)
		return error_set(error, -EINVAL,
				 "--gso applies only to echo over udp://, on sockets");
	if ((plan->ca_file || plan->is_insecure) && !plan->tls)
		return error_set(error, -EINVAL, "--ca and --insecure apply only to tls://");
	if (plan->protocol->receive && plan->connections > FLOWS_MAX)
		return error_set(error, -EINVAL,
				 "--xdp and --memif have ports for at most %d connections",
				 FLOWS_MAX);
	if (plan->rooms && plan->workload != WORKLOAD_PUBLISH)
		return error_set(error, -EINVAL, "--rooms applies only to publish");
	if (plan->rooms * plan->size_bytes > ROOMS_BYTES_MAX)
		return error_set(error, -EINVAL, "--rooms times --size is at most 256M");
	if (plan->protocol == &nats_publish && plan->connections > 1)
		return error_set(error, -EINVAL, "publish over nats:// takes one connection");
	if (plan->workload == WORKLOAD_SINK && (plan->rate || plan->count || plan->window))
		return error_set(error, -EINVAL,
				 "sink sends nothing, so it takes no --rate, --count or --window");
	return 0;
}

static void fill_in_defaults(struct plan *plan)
{
	if (!plan->window)
		plan->window = plan->rate ? OPEN_LOOP_WINDOW : 1;
	if (!plan->duration_ns)
		plan->duration_ns = plan->count ? NEVER : DEFAULT_DURATION_NS;
	if (!plan->count)
		plan->count = UINT64_MAX;
	if (!plan->room[0])
		snprintf(plan->room, sizeof(plan->room), "bench.%d", getpid());
}

int plan_parse(struct plan *plan, int argc, char **argv, struct error *error)
{
	int option, failure;

	*plan = (struct plan){ .connections = 1, .size_bytes = 64, .timeout_ns = 5 * NS_PER_S };
	while ((option = getopt_long(argc, argv, "c:w:s:d:n:r:t:", options, NULL)) != -1) {
		failure = take_option(plan, option, error);
		if (failure)
			return failure;
	}
	if (argc - optind != 2)
		return error_set(error, -EINVAL,
				 "expected a workload and a URL; see 'yodel-bench --help'");
	failure = target_parse(plan, argv[optind], argv[optind + 1], error)
			  ?: check_options(plan, error);
	if (failure)
		return failure;
	fill_in_defaults(plan);
	return 0;
}
