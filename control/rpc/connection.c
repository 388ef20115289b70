#include "control/rpc/connection.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/counters.h"
#include "base/json_guard.h"
#include "base/units.h"

struct connection *connection_new(int fd)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	if (!connection)
		return NULL;
	connection->fd = fd;
	connection->active_ns = clock_now_ns();
	return connection;
}

void connection_free(struct connection *connection)
{
	free(connection->response);
	free(connection);
}

short connection_events(const struct connection *connection)
{
	return connection->response ? POLLOUT : POLLIN;
}

/* Takes the response, and gives a line with no terminator, or NULL when out of memory. */
static char *encode(json_t *response, size_t *len)
{
	char *line = json_dumps(response, JSON_COMPACT);

	json_decref(response);
	if (!line)
		return NULL;
	*len = strlen(line) + 1;
	line[*len - 1] = '\n';
	return line;
}

void connection_refuse(int fd, enum rpc_code code, const char *message)
{
	size_t len;
	char *line;

	json_guard_begin();
	line = encode(rpc_refusal(code, message), &len);
	if (json_guard_end() && line)
		send(fd, line, len, MSG_NOSIGNAL);
	free(line);
}

void connection_refuse_for_memory(int fd, const struct rpc_service *service)
{
	static const char line[] =
		"{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-32603,\"message\":"
		"\"yodeld is out of memory; the command may have taken effect all the same\"}}\n";

	counter_add(service->counters, COUNTER_control_out_of_memory, 1);
	send(fd, line, sizeof(line) - 1, MSG_NOSIGNAL);
}

static bool is_blank(struct bytes line)
{
	while (line.len && isspace(line.data[0]))
		line = bytes_after(line, 1);
	return line.len == 0;
}

static void answer(struct connection *connection, const struct rpc_service *service)
{
	struct bytes request = bytes_of(connection->request, connection->request_len);
	json_t *response;

	json_guard_begin();
	response = is_blank(request) ? NULL : rpc_answer(service, request);
	connection->request_len = 0;
	connection->active_ns = clock_now_ns();
	connection->sent = 0;
	if (response)
		connection->response = encode(response, &connection->response_len);
	if (json_guard_end())
		return;
	free(connection->response);
	connection->response = NULL;
	connection->is_ending = true;
	connection_refuse_for_memory(connection->fd, service);
}

static void refuse_long_request(struct connection *connection)
{
	struct error error;

	error_format(&error, "a request must end in a newline within %s",
		     units_size_text(RPC_REQUEST_MAX).text);
	connection_refuse(connection->fd, RPC_INVALID_REQUEST, error.text);
	connection->is_ending = true;
}

/* Takes no more than one line, so that poll() goes on reporting the next, and clients take turns.
 */
static ssize_t receive_line(int fd, char *to, size_t room)
{
	ssize_t len = recv(fd, to, room, MSG_PEEK);
	const char *newline;

	if (len <= 0)
		return len;
	newline = memchr(to, '\n', (size_t)len);
	return recv(fd, to, (size_t)(newline ? newline + 1 - to : len), 0);
}

static bool receive(struct connection *connection, const struct rpc_service *service)
{
	char *end = connection->request + connection->request_len;
	ssize_t len = receive_line(connection->fd, end, RPC_REQUEST_MAX - connection->request_len);

	if (len < 0)
		return errno == EAGAIN;
	connection->request_len += (size_t)len;
	connection->is_ending = len == 0;
	if (len == 0 || end[len - 1] == '\n')
		answer(connection, service);
	else if (connection->request_len == RPC_REQUEST_MAX)
		refuse_long_request(connection);
	return true;
}

static bool transmit(struct connection *connection)
{
	ssize_t len = send(connection->fd, connection->response + connection->sent,
			   connection->response_len - connection->sent, MSG_NOSIGNAL);

	if (len < 0)
		return errno == EAGAIN;
	connection->sent += (size_t)len;
	if (connection->sent == connection->response_len) {
		free(connection->response);
		connection->response = NULL;
	}
	return true;
}

bool connection_serve(struct connection *connection, const struct rpc_service *service)
{
	if (!connection->response && !receive(connection, service))
		return false;
	if (connection->response && !transmit(connection))
		return false;
	return connection->response || !connection->is_ending;
}
