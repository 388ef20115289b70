#include "control/yodeld/listeners.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void free_texts(const struct listener *listener)
{
	free((char *)listener->url);
	free((char *)listener->path);
}

int listeners_fill(struct listeners *listeners, unsigned slot, const struct listener *model,
		   struct error *error)
{
	struct listener copy = *model;

	copy.index = slot;
	copy.url = strdup(model->url);
	copy.path = model->path ? strdup(model->path) : NULL;
	if (!copy.url || (model->path && !copy.path)) {
		free_texts(&copy);
		return error_set(error, -ENOMEM, "out of memory");
	}
	free_texts(&listeners->slots[slot]);
	listeners->slots[slot] = copy;
	return 0;
}

void listeners_give_sockets(struct listeners *listeners, unsigned slot,
			    const struct listen_sockets *sockets)
{
	listeners->sockets[slot] = *sockets;
	listeners->sockets[slot].shared.path = listeners->slots[slot].path;
	for (unsigned worker = 0; worker < sockets->count; worker++)
		listeners->fds[worker][slot] = sockets->fds[worker];
}

/* Reading the mask takes setting it, so for that moment it is a strict one. */
static int mode_of_new_socket(void)
{
	mode_t mask = umask(S_IRWXG | S_IRWXO);

	umask(mask);
	return (int)(ACCESSPERMS & ~mask);
}

int listeners_change_file(const struct listeners *listeners, unsigned slot,
			  const struct listener *from, const struct listener *to,
			  struct error *error)
{
	int mode = -1, group = -1;

	if (to->file_mode != from->file_mode)
		mode = to->file_mode == -1 ? mode_of_new_socket() : to->file_mode;
	if (to->file_group != from->file_group)
		group = to->file_group == -1 ? (int)getegid() : to->file_group;
	if (mode == -1 && group == -1)
		return 0;
	return unix_listener_set_access(&listeners->sockets[slot].shared, mode, group, error);
}

int listeners_open(struct listeners *listeners, const struct config *config, struct error *error)
{
	for (unsigned i = 0; i < config->listener_count; i++) {
		const struct listener *model = &config->listeners[i];
		struct listen_sockets sockets;
		int status = listeners_fill(listeners, i, model, error);

		if (status == 0)
			status = listen_open(&sockets, model, config->workers, error);
		if (status)
			return status;
		listeners_give_sockets(listeners, i, &sockets);
	}
	return 0;
}

void listeners_close(struct listeners *listeners)
{
	for (unsigned i = 0; i < LISTENERS_MAX; i++) {
		listen_close(&listeners->sockets[i]);
		free_texts(&listeners->slots[i]);
	}
}

bool listeners_need_dtls(struct listener_set set)
{
	listeners_for_each (i, set.bits)
		if (set.slots[i].kind == LISTENER_UDP && set.slots[i].is_secure)
			return true;
	return false;
}
