/* The meter: what each recent source has spent of the rate. There is one, in memory that the XDP
 * program and every worker share, so a source has one allowance however its packets arrive.
 *
 * An account holds the time up to which its source has paid: a packet moves it on by one interval,
 * and is refused if that would be more than a second ahead. An account whose time has passed is as
 * good as new, so a full set gives up its earliest, and the sources that are over their rate stay.
 *
 * A packet that is judged before the kernel gets it is met again at a socket, where nothing tells
 * which way it came. So the first judge leaves a pass in the account, and the second takes one
 * instead of counting and charging. A packet that evaded the first finds none, and pays then.
 *
 * Threading: any core, with no lock. A race can miscount the packets that are in it, and no more.
 */
#pragma once

#include <asm/byteorder.h>
#include <stdbool.h>

#include "filter/shared.h"

#define METER_SETS 16384
#define METER_WAYS 4 /* a set is one cache line */
#define METER_BURST_NS 1000000000ULL
/* Its interval is 100 ns, so rounding that to whole nanoseconds errs by at most 1%. */
#define METER_RATE_MAX 10000000
/* About what a socket's buffer holds. Acknowledgements leave passes that no read takes. */
#define METER_PASSES_MAX 16384

struct meter_account {
	__u64 paid_until_ns;
	__u32 owner; /* part of the source's hash */
	__s32 passes;
};

struct meter {
	__u64 interval_ns; /* 0 for no limit */
	__u64 secret[2]; /* so that nobody can aim at another source's set */
	__u32 is_needed; /* there is a rule or a rate */
	struct meter_account sets[METER_SETS][METER_WAYS] __attribute__((aligned(64)));
};

SHARED bool address_is_ipv4(const __u32 address[4])
{
	return !address[0] && !address[1] && address[2] == __cpu_to_be32(0xffff);
}

/* An IPv6 source is its /64, since one host can use all of it. */
SHARED __u64 meter_hash(const struct meter *meter, const __u32 source[4])
{
	__u64 hash = address_is_ipv4(source) ? (__u64)source[2] << 32 | source[3]
					     : (__u64)source[0] << 32 | source[1];

	for (int i = 0; i < 2; i++) {
		hash ^= meter->secret[i];
		hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ULL;
	}
	return hash ^ hash >> 32;
}

/* Opens an account if the source has none. */
SHARED struct meter_account *meter_account(struct meter *meter, const __u32 source[4], __u64 now_ns)
{
	__u64 hash = meter_hash(meter, source);
	struct meter_account *set = meter->sets[hash % METER_SETS], *earliest = set;
	__u32 owner = (__u32)(hash >> 32);

	for (int i = 0; i < METER_WAYS; i++) {
		if (shared_load(set[i].owner) == owner)
			return &set[i];
		if (shared_load(set[i].paid_until_ns) < shared_load(earliest->paid_until_ns))
			earliest = &set[i];
	}
	shared_store(earliest->owner, owner);
	shared_store(earliest->passes, 0);
	shared_store(earliest->paid_until_ns, now_ns);
	return earliest;
}

/* Returns whether one more packet is within the rate. A refusal writes nothing, so a flood on many
 * queues does not make their cores fight for the line. */
SHARED bool meter_charge(struct meter_account *account, __u64 interval_ns, __u64 now_ns)
{
	__u64 paid_until_ns = shared_load(account->paid_until_ns);

	if (paid_until_ns <= now_ns)
		shared_store(account->paid_until_ns, now_ns + interval_ns);
	else if (paid_until_ns - now_ns + interval_ns <= METER_BURST_NS)
		shared_add(account->paid_until_ns, interval_ns);
	else
		return !interval_ns;
	return true;
}

SHARED void meter_leave_pass(struct meter_account *account)
{
	if (shared_load(account->passes) < METER_PASSES_MAX)
		shared_add(account->passes, 1);
}

SHARED bool meter_take_pass(struct meter_account *account)
{
	if (shared_load(account->passes) <= 0)
		return false;
	shared_add(account->passes, -1);
	return true;
}
