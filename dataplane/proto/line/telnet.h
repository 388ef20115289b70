/* The commands that a telnet client sends between lines (RFC 854). Every option is refused, which
 * keeps the client editing and echoing whole lines by itself. */
#pragma once

#include "core/session.h"

#define TELNET_IAC 0xff

/* Answers the command that `input` starts with, and returns its length; or 0 if there is no whole
 * one. `input` starts with TELNET_IAC. */
size_t telnet_take_command(struct session *session, struct bytes input);
