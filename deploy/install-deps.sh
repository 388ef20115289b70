#!/bin/sh
# Installs what Yodel needs and this machine lacks, from Debian 12 or 13.
set -eu

# Each row is a group, a package, and how to tell that it is there: a command, a file, a header,
# a pkg-config library or a Python module. So what came from elsewhere than apt counts too.
REQUIREMENTS='
build  gcc                     command gcc
build  libc6-dev               header  stdio.h
build  pkg-config              command pkg-config
build  clang                   command clang
build  bpftool                 command bpftool
build  systemtap-sdt-dev       header  sys/sdt.h
build  liburing-dev            library liburing
build  libbpf-dev              library libbpf
build  libxdp-dev              library libxdp
build  libssl-dev              library libcrypto
build  libjansson-dev          library jansson
build  libjwt-dev              library libjwt
build  libnats-dev             library libnats
build  libinih-dev             library inih
build  libxxhash-dev           library libxxhash
build  libmnl-dev              library libmnl
build  libnuma-dev             library numa
build  libcap-dev              library libcap
build  libsystemd-dev          library libsystemd
run    netcat-openbsd          command nc
cluster nats-server            command nats-server
dpdk   libdpdk-dev             library libdpdk
dpdk   dpdk-dev                command dpdk-testpmd
test   libcmocka-dev           library cmocka
test   libclang-rt-dev         file    /usr/share/doc/libclang-rt-dev
test   python3-pytest          module  pytest
test   python3-pytest-timeout  module  pytest_timeout
test   python3-pytest-xdist    module  xdist
test   python3-jwt             module  jwt
test   python3-cryptography    module  cryptography
test   python3-seccomp         module  seccomp
test   python3-websockets      module  websockets
test   iproute2                command ip
test   busybox-static          command busybox
test   nftables                command nft
test   ethtool                 command ethtool
test   openssl                 command openssl
test   curl                    command curl
test   wrk                     command wrk
test   prometheus              command promtool
test   nginx-light             command nginx
test   socat                   command socat
test   inetutils-telnet        command inetutils-telnet
test   redis-server            command redis-server
test   redis-tools             command redis-benchmark
test   nats-server             command nats-server
test   python3-redis           module  redis
test   libnginx-mod-stream     file    /usr/lib/nginx/modules/ngx_stream_module.so
test   systemd                 command systemd-analyze
test   man-db                  command mandb
test   git                     command git
deb    debhelper               command dh
slow   chromium                command chromium
slow   nginx-light             command nginx
slow   nodejs                  command node
slow   npm                     command npm
slow   valgrind                command valgrind
vm     debhelper               command dh
vm     lintian                 command lintian
vm     qemu-system-x86         command qemu-system-x86_64
vm     busybox-static          file    /usr/share/doc/busybox-static
vm     xz-utils                command xz
vm     zstd                    command zstd
coverage gcovr                 command gcovr
picture pngquant               command pngquant
picture fonts-inter            file    /usr/share/fonts/opentype/inter/Inter-Regular.otf
bench  g++                     command g++
bench  libasio-dev             file    /usr/include/asio.hpp
bench  redis-server            command redis-server
bench  redis-tools             command redis-benchmark
bench  nats-server             command nats-server
bench  nginx-light             command nginx
bench  wrk                     command wrk
bench  iproute2                command ip
bench  nftables                command nft
bench  ethtool                 command ethtool
bench  gnuplot-nox             command gnuplot
lint   clang-format            command clang-format
lint   clang-tidy              command clang-tidy
lint   shellcheck              command shellcheck
lint   python3-flake8          module  flake8
lint   python3-mypy            module  mypy
'
# Debian 12 has llhttp only as C sources, which the build compiles.
if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then
	REQUIREMENTS="${REQUIREMENTS}build node-llhttp header /usr/share/include/llhttp/llhttp.h"
else
	REQUIREMENTS="${REQUIREMENTS}build libllhttp-dev library libllhttp"
fi
PATH=$PATH:/usr/sbin:/sbin

usage() {
	cat <<-END
		Usage: $0 [--list] GROUP...
		Installs the missing packages of each GROUP: build, run, cluster, dpdk, deb, test, bench, slow, vm, coverage, picture or lint.
		  --list  print their names and install nothing
	END
}

is_present() {
	case $1 in
	command) command -v "$2" ;;
	file) test -e "$2" ;;
	header) echo "#include <$2>" | cpp ;;
	library) pkg-config --exists "$2" ;;
	module) /usr/bin/python3 -c "import importlib.util as u; assert u.find_spec('$2')" ;;
	esac >/dev/null 2>&1
}

list_missing() {
	for group; do
		echo "$REQUIREMENTS" | grep "^$group " | while read -r _ package kind name; do
			is_present "$kind" "$name" || echo "$package"
		done
	done | xargs
}

as_root() {
	if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
	is_present command apt-get || return
	[ "$(id -u)" -eq 0 ] || is_present command sudo || return
	echo "Installing $*"
	as_root apt-get -qq update &&
		as_root env DEBIAN_FRONTEND=noninteractive \
			apt-get -qq install --no-install-recommends "$@"
}

list_only=false
case ${1-} in
--help) usage && exit ;;
--list) list_only=true && shift ;;
esac
for group in "${@:-}"; do
	echo "$REQUIREMENTS" | grep -q "^$group " || { usage >&2 && exit 2; }
done

missing=$(list_missing "$@")
[ -n "$missing" ] || exit 0
if $list_only; then
	echo "$missing"
	exit
fi
# shellcheck disable=SC2086 # one argument for each package
if ! install_packages $missing; then
	echo "Cannot install what is missing. As root, install these Debian packages or their like:" >&2
	echo "  $missing" >&2
	exit 1
fi
