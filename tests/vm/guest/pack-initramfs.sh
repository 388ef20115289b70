#!/bin/sh
# Makes FOLDER/initramfs from busybox, init.sh and the modules that reach the host's files.
set -eu

stage=$(mktemp -d)
trap 'rm -r "$stage"' EXIT
cp "$(command -v busybox)" "$stage/busybox"
cp "$(dirname "$0")/init.sh" "$stage/init"

# A line of modules.dep is a module and then what it needs, the most basic last.
for name in virtio_pci virtio_console 9pnet_virtio 9p overlay; do
	grep -h "^[^:]*/$name.ko:" "$1"/lib/modules/*/modules.dep | tr -d : | tr ' ' '\n' | tac
done | awk '!seen[$0]++' | while read -r module; do
	cp "$1"/lib/modules/*/"$module" "$stage"
	basename "$module"
done >"$stage/modules"

(cd "$stage" && find . | busybox cpio -o -H newc 2>/dev/null) >"$1/initramfs"
