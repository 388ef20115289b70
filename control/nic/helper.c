#include "control/nic/helper.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"

struct order {
	uint8_t verb;
	uid_t user; /* who the daemon is by now, as the kernel tells it */
};

struct answer {
	int result;
	bool is_held;
	struct custody_report report;
};

static int carry_out(struct custody *custody, struct order order, struct custody_report *report)
{
	switch (order.verb) {
	case HELPER_TAKE:
	case HELPER_TAKE_FORCED:
		return custody_take(custody, order.verb == HELPER_TAKE_FORCED, order.user, report);
	case HELPER_FURNISH:
		return custody_furnish(custody, report);
	case HELPER_UPDATE:
		return custody_update(custody, report);
	case HELPER_GIVE_BACK:
		return custody_give_back(custody, report);
	default:
		return error_set(&report->error, -EINVAL, "the root helper has no verb %u",
				 order.verb);
	}
}

/* False once the daemon has gone. */
static bool receive_order(int fd, struct order *order)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
	struct msghdr message = { .msg_iov = &(struct iovec){ &order->verb, 1 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct ucred sender;

	/* The credentials come first and fill the room, so the kernel discards any descriptors. */
	if (TEMP_FAILURE_RETRY(recvmsg(fd, &message, 0)) <= 0 || !CMSG_FIRSTHDR(&message) ||
	    CMSG_FIRSTHDR(&message)->cmsg_type != SCM_CREDENTIALS)
		return false;
	memcpy(&sender, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(sender));
	order->user = sender.uid;
	return true;
}

static int clean_up(struct custody *custody)
{
	struct custody_report report = { 0 };

	if (!custody->is_held)
		return EXIT_SUCCESS;
	if (custody_give_back(custody, &report)) {
		log_error(
			"yodeld has gone, and %s is not back: %s; then run 'yodelctl nic release'",
			custody->interface, report.error.text);
		return EXIT_FAILURE;
	}
	log_warning("yodeld has gone, so its root helper gave %s back to the kernel",
		    custody->interface);
	return EXIT_SUCCESS;
}

/* It must outlive the daemon, so it ignores what is sent to the daemon's group or service. */
static int serve(struct custody *custody, int fd)
{
	struct order order;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "yodel-nic");
	while (receive_order(fd, &order)) {
		struct answer answer;

		memset(&answer, 0, sizeof(answer));
		answer.result = carry_out(custody, order, &answer.report);
		answer.is_held = custody->is_held;
		send(fd, &answer, sizeof(answer), MSG_NOSIGNAL);
	}
	return clean_up(custody);
}

static int spawn(struct helper *helper, struct error *error)
{
	int ends[2], result = 0;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_set(error, -errno, "cannot make a socket for the root helper: %m");
	setsockopt(ends[1], SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int));
	pid = fork();
	if (pid == 0) {
		close(ends[0]);
		_exit(serve(&helper->custody, ends[1]));
	}
	if (pid < 0) {
		result = error_set(error, -errno, "cannot start the root helper: %m");
		close(ends[0]);
	}
	close(ends[1]);
	helper->pid = MAX(pid, 0);
	helper->fd = ends[0];
	return result;
}

int helper_start(struct helper *helper, const struct pci_address *device, const char *interface,
		 struct error *error)
{
	struct custody *custody = &helper->custody;
	int result;

	*helper = (struct helper){ .custody = { .device = *device, .daemon = getpid() } };
	snprintf(custody->interface, sizeof(custody->interface), "%s", interface);
	if (geteuid() != 0)
		return error_set(error, -EPERM,
				 "only root can take %s from its driver; start yodeld as root",
				 device->text);
	custody->lock_fd = record_open_lock(device, error);
	if (custody->lock_fd < 0)
		return custody->lock_fd;
	result = spawn(helper, error);
	if (result)
		close(custody->lock_fd);
	return result;
}

void helper_stop(struct helper *helper)
{
	if (!helper->pid)
		return;
	close(helper->fd);
	TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, 0));
	close(helper->custody.lock_fd);
	helper->pid = 0;
}

static int report_death(const struct helper *helper, struct error *error)
{
	return error_set(error, -EPIPE,
			 "the root helper (pid %d) has been killed, so nothing would give %s back "
			 "after a crash; restart yodeld",
			 helper->pid, helper->custody.interface);
}

int helper_check(const struct helper *helper, struct error *error)
{
	return poll(&(struct pollfd){ .fd = helper->fd }, 1, 0) > 0 ? report_death(helper, error)
								    : 0;
}

/* It may have died in the middle of a step, so the record alone says what there is to undo. */
static int stand_in_for(struct helper *helper, enum helper_verb verb, struct custody_report *report)
{
	struct custody *custody = &helper->custody;
	int result;

	if (verb == HELPER_UPDATE)
		return geteuid() == 0 ? custody_update(custody, report) : 0;
	if (verb != HELPER_GIVE_BACK)
		return report_death(helper, &report->error);
	if (geteuid() != 0) {
		custody_unlock(custody);
		return error_set(
			&report->error, -EPERM,
			"the root helper (pid %d) has been killed, and server.user cannot "
			"give %s back; stop yodeld, and run 'yodelctl nic release' as root",
			helper->pid, custody->interface);
	}
	result = custody_lock(custody, &report->error);
	if (!result)
		result = custody_give_back(custody, report);
	if (result)
		custody_unlock(custody); /* so that `yodelctl nic release` can try */
	return result;
}

int helper_ask(struct helper *helper, enum helper_verb verb, struct custody_report *report)
{
	struct answer answer;

	*report = (struct custody_report){ 0 };
	if (send(helper->fd, &(uint8_t){ verb }, 1, MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(recv(helper->fd, &answer, sizeof(answer), 0)) != sizeof(answer))
		return stand_in_for(helper, verb, report);
	helper->custody.is_held = answer.is_held;
	*report = answer.report;
	return answer.result;
}
