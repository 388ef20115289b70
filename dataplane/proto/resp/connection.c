#include "core/access.h"
#include "core/shard.h"
#include "proto/resp/handlers.h"
#include "proto/resp/reply.h"
#include "proto/resp/resp.h"

void resp_ping(struct call *call)
{
	bool has_message = call->arguments.count > 0;
	struct bytes none = bytes_of(NULL, 0);
	struct bytes message = has_message ? words_take(&call->arguments) : none;

	if (call->arguments.count)
		command_refuse_arguments(call);
	else if (resp_is_in_subscribed_mode(call->session))
		reply_bulk_between(call->session, bytes_of_text("*2\r\n$4\r\npong\r\n"), message,
				   none);
	else if (has_message)
		reply_bulk(call->session, message);
	else
		reply_status(call->session, "PONG");
}

void resp_echo(struct call *call)
{
	reply_bulk(call->session, words_take(&call->arguments));
}

/* As by a Redis that has no password. It grants nothing. */
static bool judge_without_keys(struct session *session, struct words credentials)
{
	if (credentials.count == 1)
		reply_error(session,
			    "ERR AUTH <password> called without any password configured for the "
			    "default user. Are you sure your configuration is correct?");
	else if (!bytes_equal(words_take(&credentials), bytes_of_text("default")))
		reply_error(session,
			    "WRONGPASS invalid username-password pair or user is disabled.");
	else
		return true;
	return false;
}

/* `credentials` is a token, or a user and a token. Many clients always send a user, so any will do:
 * the token says who this is. On false, the client has been told why. */
static bool authenticate(struct session *session, struct words credentials)
{
	if (!shard_takes_tokens(session->shard))
		return judge_without_keys(session, credentials);
	if (credentials.count == 2)
		words_take(&credentials);
	return !reply_refusal(session, access_authenticate(session, words_take(&credentials)));
}

void resp_auth(struct call *call)
{
	if (call->arguments.count > 2)
		reply_error(call->session, SYNTAX_ERROR);
	else if (authenticate(call->session, call->arguments))
		reply_ok(call->session);
}

/* On false, the client has been told why. A token's name stays, and with no error, which a library
 * that names its connections would take for a failure to connect. */
static bool set_name(struct session *session, struct bytes name)
{
	for (size_t i = 0; i < name.len; i++) {
		if (name.data[i] < '!' || name.data[i] > '~') {
			reply_error(session, "ERR Client names cannot contain spaces, newlines or "
					     "special characters.");
			return false;
		}
	}
	if (name.len && !access_pass(session))
		return !reply_refusal(session, session_rename(session, name));
	session_forget_name(session);
	return true;
}

void resp_client_setname(struct call *call)
{
	if (set_name(call->session, words_take(&call->arguments)))
		reply_ok(call->session);
}

void resp_client_getname(struct call *call)
{
	const struct name *name = call->session->name;

	if (name)
		reply_bulk(call->session, bytes_of(name->text, name->len));
	else
		reply_null(call->session);
}

void resp_client_id(struct call *call)
{
	reply_integer(call->session, (int64_t)call->session->id);
}

static bool take_version(struct call *call, int64_t *version)
{
	if (!word_to_integer(words_take(&call->arguments), version))
		reply_error(call->session,
			    "ERR Protocol version is not an integer or out of range");
	else if (*version != RESP2 && *version != RESP3)
		reply_error(call->session, "NOPROTO unsupported protocol version");
	else
		return true;
	return false;
}

/* As in Redis 7.0, each option takes effect at once, whatever becomes of the next. */
static bool take_hello_option(struct session *session, struct words *options)
{
	struct bytes option = words_take(options);
	struct writer out;

	if (word_is(option, "auth") && options->count >= 2) {
		struct words credentials = { options->next, 2 };

		words_take(options);
		words_take(options);
		return authenticate(session, credentials);
	}
	if (word_is(option, "setname") && options->count)
		return set_name(session, words_take(options));
	out = reply_start_error(session, "ERR Syntax error in HELLO option ");
	reply_quote(&out, option, REPLY_QUOTED_MAX);
	reply_send_error(session, &out);
	return false;
}

static void introduce(struct session *session)
{
	struct writer out = reply_start(session);

	encode_map(&out, resp_version(session), 7);
	encode_text(&out, "server");
	encode_text(&out, "yodel");
	encode_text(&out, "version");
	encode_text(&out, YODEL_VERSION);
	encode_text(&out, "proto");
	encode_integer(&out, resp_version(session));
	encode_text(&out, "id");
	encode_integer(&out, (int64_t)session->id);
	encode_text(&out, "mode");
	encode_text(&out, "standalone");
	encode_text(&out, "role");
	encode_text(&out, "master");
	encode_text(&out, "modules");
	encode_array(&out, 0);
	reply_send(session, &out);
}

void resp_hello(struct call *call)
{
	int64_t version = resp_version(call->session);

	if (call->arguments.count && !take_version(call, &version))
		return;
	while (call->arguments.count)
		if (!take_hello_option(call->session, &call->arguments))
			return;
	resp_set_version(call->session, (enum resp_version)version);
	introduce(call->session);
}

void resp_reset(struct call *call)
{
	resp_leave_all(call->session);
	access_drop(call->session);
	session_forget_name(call->session);
	resp_set_version(call->session, RESP2);
	reply_status(call->session, "RESET");
}

void resp_quit(struct call *call)
{
	reply_ok(call->session);
	session_close(call->session, CLOSE_REQUESTED);
}

void resp_select(struct call *call)
{
	int64_t index;

	if (!word_to_integer(words_take(&call->arguments), &index))
		reply_error(call->session, NOT_AN_INTEGER);
	else if (index < INT32_MIN || index > INT32_MAX)
		reply_error(call->session, "ERR value is out of range, value must between "
					   "-2147483648 and 2147483647");
	else if (index)
		reply_error(call->session, "ERR DB index is out of range");
	else
		reply_ok(call->session);
}
