/* How many queues a NIC has, as `ethtool -l` shows. A driver forgets this when it is unbound. */
#pragma once

/* All are 0 if the driver does not say. */
struct channels {
	int rx, tx, other, combined;
};

struct channels channels_read(const char *interface);
/* Does nothing if they are so already. Gives 0 or a negative errno. */
int channels_write(const char *interface, const struct channels *channels);
