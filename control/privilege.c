#include "control/privilege.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/units.h"
#include "control/bypass/options.h"

#define CAPABILITY(number) (UINT64_C(1) << (number))

#define FOR_AF_XDP \
	(CAPABILITY(CAP_BPF) | CAPABILITY(CAP_NET_ADMIN) | CAPABILITY(CAP_NET_RAW) | \
	 CAPABILITY(CAP_IPC_LOCK))
#define FOR_CHANGING_USER \
	(CAPABILITY(CAP_SETUID) | CAPABILITY(CAP_SETGID) | CAPABILITY(CAP_SETPCAP))

#define MEMIF "net_memif"

int account_find(struct account *account, struct error *error)
{
	const struct passwd *entry = getpwnam(account->name);
	uint64_t number;

	if (!entry && units_parse_count(account->name, &number) == 0 && number <= INT_MAX)
		entry = getpwuid((uid_t)number);
	if (!entry)
		return error_set(
			error, -ENOENT,
			"there is no such user on this host; name one that 'getent passwd' "
			"lists, or make one with 'useradd --system'");
	if (entry->pw_uid == 0)
		return error_set(error, -EINVAL,
				 "that user is root; name another, or leave it empty to stay root");
	account->user = entry->pw_uid;
	account->group = entry->pw_gid;
	return 0;
}

/* VFIO locks the memory that a device reaches. Any virtual device but memif, which is only shared
 * memory, may be a TAP or a packet socket. */
static uint64_t needed_by_device(const struct bypass_options *options)
{
	uint64_t for_exception = bypass_has_exception(options) ? CAPABILITY(CAP_NET_ADMIN) : 0;

	if (bypass_device_is_pci(options))
		return for_exception | CAPABILITY(CAP_IPC_LOCK);
	if (strncmp(options->dpdk_device, MEMIF, strlen(MEMIF)) == 0)
		return for_exception;
	return CAPABILITY(CAP_NET_ADMIN) | CAPABILITY(CAP_NET_RAW);
}

uint64_t privilege_needed(const struct bypass_options *options)
{
	return (*options->interface ? FOR_AF_XDP : 0) |
	       (*options->dpdk_device ? needed_by_device(options) : 0);
}

/* Not by cap_get_proc(), which allocates. */
uint64_t privilege_held(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = { 0 };

	capget(&header, halves);
	return (uint64_t)halves[1].permitted << 32 | halves[0].permitted;
}

/* Nothing is left inheritable, which empties the ambient set too. */
int privilege_limit_thread(uint64_t kept, struct error *error)
{
	cap_t set = cap_init();
	int result = 0;

	kept &= privilege_held();
	for (cap_value_t number = 0; set && number < cap_max_bits(); number++) {
		cap_flag_value_t value = kept & CAPABILITY(number) ? CAP_SET : CAP_CLEAR;

		cap_set_flag(set, CAP_PERMITTED, 1, &number, value);
		cap_set_flag(set, CAP_EFFECTIVE, 1, &number, value);
	}
	if (!set || cap_set_proc(set))
		result = error_set(error, -errno,
				   "cannot give up capabilities: %m; allow capset(2)");
	cap_free(set);
	return result;
}

int privilege_give_up(struct error *error)
{
	return privilege_limit_thread(0, error);
}

static bool is_already(const struct account *account)
{
	return getuid() == account->user && geteuid() == account->user;
}

int privilege_check(const struct account *account, struct error *error)
{
	if (is_already(account) || (privilege_held() & FOR_CHANGING_USER) == FOR_CHANGING_USER)
		return 0;
	return error_set(error, -EPERM,
			 "cannot become server.user, %s, without CAP_SETUID, CAP_SETGID and "
			 "CAP_SETPCAP; start yodeld as root with those, or as %s",
			 account->name, account->name);
}

/* These two return as system calls do. */
static int empty_bounding_set(void)
{
	for (cap_value_t number = 0; number < cap_max_bits(); number++)
		if (cap_drop_bound(number))
			return -1;
	return 0;
}

/* Unlike setuid(), cap_setuid() leaves the capabilities permitted. */
static int change_ids(const struct account *account)
{
	const struct passwd *entry = getpwuid(account->user);

	if (!entry || initgroups(entry->pw_name, account->group) || setgid(account->group))
		return -1;
	return cap_setuid(account->user);
}

/* A process that was started as the user may have no right to empty its bounding set, but under
 * no_new_privs it can gain nothing from it. One that is not dumpable keeps its keys from the user's
 * other processes. */
int privilege_drop(const struct account *account, uint64_t kept, struct error *error)
{
	int result = privilege_check(account, error);

	if (!result)
		result = privilege_limit_thread(kept | FOR_CHANGING_USER, error);
	if (result)
		return result;
	if ((privilege_held() & CAPABILITY(CAP_SETPCAP) && empty_bounding_set()) ||
	    (!is_already(account) && change_ids(account)) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0))
		return error_set(
			error, -errno,
			"cannot become server.user, %s: %m; see that its ids exist in this "
			"user namespace, and that no sandbox forbids the change",
			account->name);
	return privilege_limit_thread(kept, error);
}
