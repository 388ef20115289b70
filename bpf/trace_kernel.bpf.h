/* The kernel's fields that tracing reads. libbpf finds each by name in the running kernel. */
#pragma once

#include <linux/types.h>

#include "bpf/trace_events.h"

#define TASK_IS_STOPPED_OR_TRACED 0xc
#define FILE_TYPE_MASK 0170000
#define FILE_TYPE_SOCKET 0140000
#define FAMILY_XDP 44

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct inode {
	unsigned short i_mode;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	unsigned max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct task_struct {
	int pid;
	unsigned frozen : 1;
	char comm[TRACE_NAME_BYTES];
	struct files_struct *files;
};

struct sk_buff {
	struct sock *sk;
	__s64 tstamp;
};

struct sk_buff_head {
	struct sk_buff *next;
	__u32 qlen;
};

struct sock_common {
	unsigned short skc_family;
};

struct sock {
	struct sock_common __sk_common;
	struct sk_buff_head sk_receive_queue;
	__u16 sk_protocol;
};

struct socket {
	struct sock *sk;
};

struct udp_sock {
	struct sk_buff_head reader_queue;
};

struct xdp_ring {
	__u32 consumer;
};

struct xsk_queue {
	__u32 cached_prod;
	struct xdp_ring *ring;
};

struct xdp_sock {
	struct xsk_queue *rx;
};

#pragma clang attribute pop
