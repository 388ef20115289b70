#include "control/nic/netlink.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

struct answer {
	netlink_visitor *visit;
	void *context;
	bool is_complete;
	int result;
};

int netlink_open(struct netlink *netlink, struct error *error)
{
	*netlink = (struct netlink){ .socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC) };
	if (!netlink->socket)
		return error_set(error, -errno,
				 "cannot open a netlink socket: %m; allow AF_NETLINK");
	mnl_socket_setsockopt(netlink->socket, NETLINK_CAP_ACK, &(int){ 1 }, sizeof(int));
	mnl_socket_setsockopt(netlink->socket, NETLINK_EXT_ACK, &(int){ 1 }, sizeof(int));
	return 0;
}

void netlink_close(struct netlink *netlink)
{
	mnl_socket_close(netlink->socket);
}

struct nlmsghdr *netlink_begin(union netlink_request *request, uint16_t type, uint16_t flags,
			       const void *fixed, size_t fixed_size)
{
	struct nlmsghdr *header = mnl_nlmsg_put_header(request);
	void *room = mnl_nlmsg_put_extra_header(header, fixed_size);

	header->nlmsg_type = type;
	header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	if (fixed)
		memcpy(room, fixed, fixed_size);
	return header;
}

/* Both an acknowledgement and the end of a dump start with the result. */
static void take_verdict(struct netlink *netlink, const struct nlmsghdr *message,
			 struct answer *answer)
{
	size_t fixed_size =
		message->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) : sizeof(int);

	answer->is_complete = true;
	if (!answer->result)
		answer->result = *(const int *)mnl_nlmsg_get_payload(message);
	snprintf(netlink->reason, sizeof(netlink->reason), "%s",
		 netlink_text(netlink_find(message, fixed_size, NLMSGERR_ATTR_MSG)));
}

/* Reads on after a failure, since a socket takes no new dump until the last has been read. */
static int receive(struct netlink *netlink, struct answer *answer)
{
	union netlink_request buffer;
	int left = (int)mnl_socket_recvfrom(netlink->socket, &buffer, sizeof(buffer));

	if (left < 0)
		return errno == EINTR ? 0 : -errno;
	for (const struct nlmsghdr *message = &buffer.header; mnl_nlmsg_ok(message, left);
	     message = mnl_nlmsg_next(message, &left)) {
		if (message->nlmsg_seq != netlink->sequence)
			continue;
		if (!answer->result && message->nlmsg_flags & NLM_F_DUMP_INTR)
			answer->result = -EINTR;
		if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
			take_verdict(netlink, message, answer);
		else if (!answer->result && answer->visit)
			answer->result = answer->visit(message, answer->context);
	}
	return 0;
}

int netlink_ask(struct netlink *netlink, struct nlmsghdr *request, netlink_visitor *visit,
		void *context)
{
	struct answer answer = { .visit = visit, .context = context };
	int result = 0;

	*netlink->reason = '\0';
	request->nlmsg_seq = ++netlink->sequence;
	if (mnl_socket_sendto(netlink->socket, request, request->nlmsg_len) < 0)
		result = -errno;
	while (!result && !answer.is_complete)
		result = receive(netlink, &answer);
	if (!result)
		result = answer.result;
	if (result && !*netlink->reason)
		snprintf(netlink->reason, sizeof(netlink->reason), "%s", strerror(-result));
	return result;
}

int netlink_dump(struct netlink *netlink, uint16_t type, size_t fixed_size, netlink_visitor *visit,
		 void *context)
{
	union netlink_request request;

	return netlink_ask(netlink, netlink_begin(&request, type, NLM_F_DUMP, NULL, fixed_size),
			   visit, context);
}

static const struct nlattr *find_between(const void *start, const char *end, uint16_t type)
{
	for (const struct nlattr *attribute = start;
	     mnl_attr_ok(attribute, (int)(end - (const char *)attribute));
	     attribute = mnl_attr_next(attribute))
		if (mnl_attr_get_type(attribute) == type)
			return attribute;
	return NULL;
}

const struct nlattr *netlink_find(const struct nlmsghdr *message, size_t fixed_size, uint16_t type)
{
	return find_between(mnl_nlmsg_get_payload_offset(message, fixed_size),
			    mnl_nlmsg_get_payload_tail(message), type);
}

const struct nlattr *netlink_find_nested(const struct nlattr *nest, uint16_t type)
{
	if (!nest)
		return NULL;
	return find_between(mnl_attr_get_payload(nest), (const char *)nest + nest->nla_len, type);
}

uint32_t netlink_u32(const struct nlattr *attribute)
{
	if (!attribute || mnl_attr_validate(attribute, MNL_TYPE_U32))
		return 0;
	return mnl_attr_get_u32(attribute);
}

const char *netlink_text(const struct nlattr *attribute)
{
	if (!attribute || mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING))
		return "";
	return mnl_attr_get_str(attribute);
}
