#!/busybox sh
# shellcheck shell=dash disable=SC2154 # the kernel's command line sets `modules`, `agent` and `manager`
# The guest's first program. Its root is the host's, read-only, under a layer in memory.
set -e
/busybox mkdir /bin && /busybox --install -s /bin

while read -r module; do
	insmod "/$module"
done </modules

mkdir /host /layer /guest
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
mount -t tmpfs tmpfs /layer
mkdir /layer/upper /layer/work
mount -t overlay -o lowerdir=/host,upperdir=/layer/upper,workdir=/layer/work overlay /guest

cd /guest
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t tmpfs -o mode=755 tmpfs run
mount -t devtmpfs devtmpfs dev
mkdir -p dev/hugepages dev/shm usr/lib/modules
mount -t hugetlbfs hugetlbfs dev/hugepages
mount --bind "/host$modules" usr/lib/modules
ln -s /proc/self/fd dev/fd
rm -f usr/sbin/modprobe
cp /busybox usr/sbin/modprobe

# DPDK loads every driver in its folder, and most of a switch would go on those that nothing needs.
for drivers in usr/lib/*/dpdk/pmds-*; do
	[ -d "$drivers" ] || continue
	mount -t tmpfs -o mode=755 tmpfs "$drivers"
	for name in bus_pci bus_vdev mempool_ring net_af_xdp net_e1000 net_memif net_tap net_virtio \
		net_vmxnet3; do
		cp -a "/host/$drivers/librte_$name".so* "$drivers"
	done
done

if [ "${manager-}" = systemd ]; then
	# It is to start the agent and the journal, and nothing that the host has enabled. The host may
	# be a container, whose marks and whose ban on starting services must go too.
	rm -rf etc/systemd/system/* usr/lib/systemd/system/*.wants usr/lib/systemd/system-generators \
		.dockerenv usr/sbin/policy-rc.d
	cat >etc/systemd/system/default.target <<-END
		[Unit]
		Wants=agent.service systemd-journald.service
	END
	cat >etc/systemd/system/agent.service <<-END
		[Service]
		Environment=HOME=/root
		ExecStart=/usr/bin/python3 -I -S $agent
	END
	exec /bin/switch_root . /lib/systemd/systemd
fi

export PATH=/usr/sbin:/usr/bin HOME=/root
# The shell stays, to reap orphans.
# shellcheck disable=SC2016
exec /bin/switch_root . /bin/sh -c 'python3 -I -S "$0"; exit' "$agent"
