#include "control/top/terminal.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"

/* The other screen, no cursor, and no wrapping: a line that a font makes wider cannot scroll. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[m\033[?7h\033[?25h\033[?1049l"

bool terminal_is_usable(void)
{
	const char *kind = getenv("TERM");

	return isatty(STDOUT_FILENO) && kind && strcmp(kind, "dumb") != 0;
}

static void enter(struct terminal *terminal)
{
	terminal->has_keys = tcgetattr(STDIN_FILENO, &terminal->before) == 0;
	if (terminal->has_keys) {
		struct termios keyed = terminal->before;

		keyed.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
		keyed.c_cc[VMIN] = 1;
		keyed.c_cc[VTIME] = 0;
		tcsetattr(STDIN_FILENO, TCSANOW, &keyed);
	}
	fputs(ENTER, stdout);
}

static void leave(const struct terminal *terminal)
{
	fputs(LEAVE, stdout);
	fflush(stdout);
	if (terminal->has_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &terminal->before);
}

int terminal_open(struct terminal *terminal, struct error *error)
{
	static const int handled[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH };
	static char frame[64 * KIB];
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
		sigaddset(&signals, handled[i]);
	terminal->signals = signalfd(-1, &signals, SFD_CLOEXEC);
	if (terminal->signals < 0)
		return error_set(error, -errno, "cannot watch for signals: %m");
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	/* A frame that is written at once does not flicker. */
	setvbuf(stdout, frame, _IOFBF, sizeof(frame));
	enter(terminal);
	return 0;
}

void terminal_close(struct terminal *terminal)
{
	leave(terminal);
	close(terminal->signals);
}

static enum terminal_event take_signal(struct terminal *terminal)
{
	struct signalfd_siginfo info;

	if (read(terminal->signals, &info, sizeof(info)) != sizeof(info) ||
	    info.ssi_signo == SIGWINCH)
		return TERMINAL_NOTHING;
	if (info.ssi_signo != SIGTSTP)
		return TERMINAL_QUIT;
	leave(terminal);
	raise(SIGSTOP);
	enter(terminal);
	return TERMINAL_NOTHING;
}

/* Input ends only when the terminal has hung up. */
static enum terminal_event take_key(void)
{
	char key;

	if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')
		return TERMINAL_QUIT;
	return key == 'l' ? TERMINAL_KEY_L : TERMINAL_NOTHING;
}

enum terminal_event terminal_wait(struct terminal *terminal, int fd, uint64_t due_ns)
{
	enum {
		SIGNALS,
		KEYS,
		CALLERS
	};
	struct pollfd watched[] = {
		[SIGNALS] = { .fd = terminal->signals, .events = POLLIN },
		[KEYS] = { .fd = terminal->has_keys ? STDIN_FILENO : -1, .events = POLLIN },
		[CALLERS] = { .fd = fd, .events = POLLIN },
	};
	uint64_t now_ns = clock_now_ns();
	struct timespec left = clock_timespec(MAX(due_ns, now_ns) - now_ns);

	if (ppoll(watched, ARRAY_SIZE(watched), &left, NULL) <= 0)
		return TERMINAL_NOTHING;
	if (watched[SIGNALS].revents)
		return take_signal(terminal);
	return watched[KEYS].revents ? take_key() : TERMINAL_READY;
}
