#include "control/doctor/drivers.h"

#include <string.h>

#include "base/macros.h"

/* clang-format off */
static const struct driver drivers[] = {
	{ "atlantic",   XDP_NATIVE,           .has_poll_mode = true },
	{ "bnx2x",      XDP_GENERIC_ONLY,     .has_poll_mode = true,
	  .firmware = { "bnx2x/bnx2x-e2-*.fw", "firmware-bnx2x", "firmware-bnx2x" } },
	{ "bnxt_en",    XDP_NATIVE,           .has_poll_mode = true },
	{ "bridge",     XDP_GENERIC_ONLY,     .has_poll_mode = false },
	{ "cxgb4",      XDP_GENERIC_ONLY,     .has_poll_mode = true },
	{ "e1000",      XDP_GENERIC_ONLY,     .has_poll_mode = true },
	{ "e1000e",     XDP_GENERIC_ONLY,     .has_poll_mode = true },
	{ "ena",        XDP_NATIVE,           .has_poll_mode = true,
	  .xdp_takes_half_the_queues = true },
	{ "enic",       XDP_GENERIC_ONLY,     .has_poll_mode = true },
	{ "gve",        XDP_GENERIC_ONLY,     .has_poll_mode = true },
	{ "hv_netvsc",  XDP_NATIVE,           .has_poll_mode = false },
	{ "i40e",       XDP_NATIVE_ZERO_COPY, .has_poll_mode = true },
	{ "iavf",       XDP_GENERIC_ONLY,     .has_poll_mode = true },
	{ "ice",        XDP_NATIVE_ZERO_COPY, .has_poll_mode = true,
	  .firmware = { "intel/ice/ddp/ice.pkg", "firmware-intel-misc", "firmware-misc-nonfree" } },
	{ "igb",        XDP_NATIVE,           .has_poll_mode = true },
	{ "igc",        XDP_NATIVE_ZERO_COPY, .has_poll_mode = true },
	{ "ixgbe",      XDP_NATIVE_ZERO_COPY, .has_poll_mode = true },
	{ "ixgbevf",    XDP_NO_REDIRECT,      .has_poll_mode = true },
	{ "mana",       XDP_NATIVE,           .has_poll_mode = false },
	{ "mlx4_en",    XDP_NATIVE,           .has_poll_mode = true, .pci_name = "mlx4_core" },
	{ "mlx5_core",  XDP_NATIVE_ZERO_COPY, .has_poll_mode = true },
	{ "nfp",        XDP_NATIVE_ZERO_COPY, .has_poll_mode = true },
	{ "qede",       XDP_NATIVE,           .has_poll_mode = true,
	  .firmware = { "qed/qed_init_values*.bin", "firmware-qlogic", "firmware-qlogic" } },
	{ "r8169",      XDP_GENERIC_ONLY,     .has_poll_mode = false },
	{ "sfc",        XDP_NATIVE,           .has_poll_mode = true },
	{ "tg3",        XDP_GENERIC_ONLY,     .has_poll_mode = false },
	{ "tun",        XDP_NATIVE,           .has_poll_mode = false },
	{ "veth",       XDP_NATIVE,           .has_poll_mode = false },
	{ "virtio_net", XDP_NATIVE,           .has_poll_mode = true, .pci_name = "virtio-pci" },
	{ "vmxnet3",    XDP_GENERIC_ONLY,     .has_poll_mode = true },
};
/* clang-format on */

const struct driver *driver_find(const char *name)
{
	static const struct driver unknown;

	for (const struct driver *driver = drivers; driver < drivers + ARRAY_SIZE(drivers);
	     driver++)
		if (strcmp(driver->name, name) == 0 ||
		    (driver->pci_name && strcmp(driver->pci_name, name) == 0))
			return driver;
	return &unknown;
}
