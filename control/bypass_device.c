#include "control/bypass_device.h"

#include <errno.h>
#include <stdlib.h>

int bypass_device_prepare(const struct bypass_options *options, struct error *error)
{
	return dpdk_start(options->dpdk_eal, error);
}

int bypass_device_open(const struct bypass_options *options, UNUSED unsigned worker_count,
		       UNUSED const struct taken_nic *nic, struct dpdk_device **device,
		       struct error *error)
{
	struct dpdk_device *self = calloc(1, sizeof(*self));
	int result;

	if (!self)
		return error_set(error, -ENOMEM, "%s: out of memory", options->dpdk_device);
	result = dpdk_open_device(options->dpdk_device, self->mac, &self->queue, error);
	if (result)
		free(self);
	else
		*device = self;
	return result;
}

void bypass_device_close(struct dpdk_device *device)
{
	if (device)
		device->queue->ops->close(device->queue);
	free(device);
}
