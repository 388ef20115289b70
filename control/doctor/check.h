/* The doctor's checks. Each is a row that judges facts, and looks at nothing else. */
#pragma once

#include "control/doctor/facts.h"

/* The modes, with dpdk twice, since what it needs depends on how it reaches the NIC. */
enum way {
	WAY_URING,
	WAY_EPOLL,
	WAY_XDP,
	WAY_DPDK, /* over AF_XDP */
	WAY_DPDK_PCI,
	WAY_COUNT,
};

#define FOR(way) (1U << WAY_##way)
#define FOR_SOCKETS (FOR(URING) | FOR(EPOLL))
#define FOR_AF_XDP (FOR(XDP) | FOR(DPDK))
#define FOR_BYPASS (FOR_AF_XDP | FOR(DPDK_PCI))
#define FOR_ALL (FOR_SOCKETS | FOR_BYPASS)

enum result {
	RESULT_NONE, /* the check does not apply */
	RESULT_OK,
	RESULT_WARNING, /* its modes run, but worse than they could */
	RESULT_UNSEEN,
	RESULT_FAILED,
};

struct finding {
	enum result result;
	char text[sizeof(struct error)];
	char command[600]; /* for a root shell; empty if no command mends it */
};

struct check {
	const char *name; /* NULL after a table's last */
	unsigned ways;
	bool (*applies)(const struct facts *facts); /* NULL for always */
	/* Gives what conclude() gives, or RESULT_NONE. */
	enum result (*judge)(const struct facts *facts, struct finding *finding);
	bool only_advises; /* so a mode's verdict does not wait on it when it is unseen */
};

extern const struct check host_checks[], link_checks[], pci_checks[];

struct finding check_run(const struct check *check, const struct facts *facts);

/* For judges. */
enum result conclude(struct finding *finding, enum result result, const char *format, ...)
	PRINTF_LIKE(3, 4);
void prescribe(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
/* The kernel's word, or else that of the table of drivers. */
enum xdp_support link_xdp_support(const struct link_facts *link);

struct shell_word {
	char text[400];
};

/* Quotes a name or a path, unless it is harmless as it stands. */
struct shell_word shell_word(const char *text);
