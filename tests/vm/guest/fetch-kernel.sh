#!/bin/sh
# Fetches this Debian release's kernel, and leaves vmlinux and lib/modules in the folder named.
set -eu

# How the paths of the modules to keep begin. Each one makes modprobe slower.
KEPT='arch/x86/crypto crypto lib net virt fs/9p fs/netfs fs/fscache fs/overlayfs fs/autofs
drivers/char/virtio_console drivers/virtio drivers/vfio drivers/vhost drivers/uio drivers/iommu
drivers/net/bonding drivers/net/dummy drivers/net/macvlan drivers/net/net_failover drivers/net/tap
drivers/net/tun drivers/net/veth drivers/net/virtio_net drivers/net/vmxnet3
drivers/net/ethernet/intel/e1000'

folder=$(realpath -m "$1")
rm -rf "$folder" && mkdir -p "$folder/package" "$folder/lib/modules" && cd "$folder/package"
package=$(apt-cache depends linux-image-amd64 | awk '/Depends:/ { print $2; exit }')
apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${package:?run apt-get update}"
dpkg-deb --extract ./*.deb .

cd "$(find . -type d -path '*/lib/modules')"
version=$(ls)
for start in $KEPT; do
	find "$version" -type f -path "$version/kernel/$start*"
done | xargs cp --parents --link -t "$folder/lib/modules" "$version"/modules.builtin
find "$folder/lib/modules" -name '*.xz' -exec busybox unxz {} +
busybox depmod -b "$folder" "$version"

# Emulated, the kernel takes seconds to unpack itself. The offsets are those of x86's boot protocol.
image=$folder/package/boot/vmlinuz-$version
number_at() { od -An -j "$1" -N "$2" -t "u$2" "$image"; }
start=$((($(number_at 497 1) + 1) * 512 + $(number_at 584 4)))
tail -c "+$((start + 1))" "$image" | head -c "$(($(number_at 588 4) - 4))" >"$folder/package/packed"
cd "$folder"
xz --decompress --stdout package/packed >vmlinux 2>/dev/null ||
	zstd --decompress --stdout package/packed >vmlinux
rm -r package
