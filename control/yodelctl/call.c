#include "control/yodelctl/call.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* For all but the answer to a slow command. If the daemon dies meanwhile, the socket closes. */
#define PATIENCE_S 60

static int connect_to(int fd, const char *path, bool is_slow)
{
	const struct timeval patience = { .tv_sec = PATIENCE_S };
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t len = strlen(path);

	if (len >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, len);
	if (path[0] == '@')
		address.sun_path[0] = '\0';
	if ((!is_slow && setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience))) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    connect(fd, (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + len))
		return -errno;
	return 0;
}

static int explain_unreachable(const char *path, int status, struct error *error)
{
	if (status == -EACCES)
		return error_set(
			error, status,
			"%.200s: permission denied; be root, the daemon's user, or a member "
			"of server.control_group",
			path);
	return error_set(error, status,
			 "no yodeld answers on %.200s: %s; start it, or name its socket with -s or "
			 "YODEL_SOCKET",
			 path, strerror(-status));
}

/* A daemon that refuses us closes at once. Its reason can still be read, so a failure to send is
 * left for the reading to report. */
static void send_request(int fd, const struct command *command, json_t *params)
{
	json_auto_t *request = json_pack("{ss si ss sO}", "jsonrpc", "2.0", "id", 1, "method",
					 command->name, "params", params);
	char *line = json_dumps(request, JSON_COMPACT);

	if (line && send(fd, line, strlen(line), MSG_NOSIGNAL) > 0)
		send(fd, "\n", 1, MSG_NOSIGNAL);
	free(line);
	shutdown(fd, SHUT_WR);
}

static int read_response(FILE *stream, const char *path, json_t **result, struct error *error)
{
	json_error_t cause;
	json_auto_t *response = json_loadf(stream, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &cause);
	const char *message;
	int code;

	if (!response && ferror(stream) && errno == EAGAIN)
		return error_set(error, -ETIMEDOUT, "%s: no answer in %d s; see yodeld's log", path,
				 PATIENCE_S);
	if (!response && (feof(stream) || ferror(stream)))
		return error_set(error, -ECONNRESET,
				 "%s closed without an answer; see yodeld's log", path);
	if (json_unpack(response, "{s{si ss}}", "error", "code", &code, "message", &message) == 0)
		return error_set(error, code ? code : RPC_FAILED, "%s", message);
	if (json_unpack(response, "{sO}", "result", result) == 0)
		return 0;
	return error_set(error, -EPROTO,
			 "%s does not answer in JSON-RPC; name the socket that server.control sets",
			 path);
}

int call_daemon(const char *path, const struct command *command, json_t *params, json_t **result,
		struct error *error)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), status;
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");

	if (!stream) {
		status = error_set(error, -errno, "cannot make a socket: %m");
		if (fd >= 0)
			close(fd);
		return status;
	}
	status = connect_to(fd, path, command->is_slow);
	if (status) {
		explain_unreachable(path, status, error);
	} else {
		send_request(fd, command, params);
		status = read_response(stream, path, result, error);
	}
	fclose(stream);
	return status;
}
