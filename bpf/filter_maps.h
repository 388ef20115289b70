/* What the XDP program's filter and its loader share. */
#pragma once

#include "filter/frame.h"
#include "filter/meter.h"

/* One trie holds four lists, which the start of each key keeps apart. */
enum trie_list {
	TRIE_IPV4 = 1,
	TRIE_PROXIES = 2, /* http.trusted_proxies, as opposed to the rules */
};

#define TRIE_LIST_BITS 32

struct trie_key {
	__u32 bits; /* counting those of `list` */
	__u32 list; /* a set of enum trie_list */
	__u32 address[4];
};

struct trie_value {
	__u64 hits;
	__u64 action; /* enum rule_action */
};

struct filter_tally {
	__u64 denied;
	__u64 over_rate;
};
