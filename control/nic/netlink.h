/* Requests to the kernel's routing netlink, through libmnl.
 *
 * Threading: a socket belongs to one thread, and each call blocks until the kernel has answered.
 * Each call gives 0 or a negative errno.
 */
#pragma once

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include "base/error.h"

/* The kernel keeps each message of a dump within the reader's buffer, up to this size. */
#define NETLINK_MESSAGE_MAX 32768

struct netlink {
	struct mnl_socket *socket;
	unsigned sequence;
	char reason[160]; /* why the last request failed, in the kernel's words if it had any */
};

union netlink_request {
	struct nlmsghdr header;
	char bytes[NETLINK_MESSAGE_MAX];
};

/* Borrows the message. A negative errno skips the rest, and becomes the request's result. */
typedef int netlink_visitor(const struct nlmsghdr *message, void *context);

int netlink_open(struct netlink *netlink, struct error *error);
void netlink_close(struct netlink *netlink);

/* Starts a request with its fixed part, such as a struct ifinfomsg. Add to it with mnl_attr_put. */
struct nlmsghdr *netlink_begin(union netlink_request *request, uint16_t type, uint16_t flags,
			       const void *fixed, size_t fixed_size);
/* Sends a request and shows each answer to `visit`, which may be NULL and must not use `netlink`.
 * -EINTR means that a dump was overtaken by a change. */
int netlink_ask(struct netlink *netlink, struct nlmsghdr *request, netlink_visitor *visit,
		void *context);
/* Dumps every object of every family. `type` is such as RTM_GETROUTE, with sizeof(struct rtmsg). */
int netlink_dump(struct netlink *netlink, uint16_t type, size_t fixed_size, netlink_visitor *visit,
		 void *context);

/* Each gives NULL if there is no such attribute. `nest` may be NULL. */
const struct nlattr *netlink_find(const struct nlmsghdr *message, size_t fixed_size, uint16_t type);
const struct nlattr *netlink_find_nested(const struct nlattr *nest, uint16_t type);

/* These give 0 or "" for an attribute that is NULL or malformed. */
uint32_t netlink_u32(const struct nlattr *attribute);
const char *netlink_text(const struct nlattr *attribute);
