#!/bin/bash
# Runs three NATS servers and three Yodel nodes on loopback, until Ctrl-C. `make cluster` calls this.
# The argument is the folder that has yodeld and yodelctl.
set -euo pipefail

programs=${1:?name the folder that has yodeld and yodelctl}
here=$(dirname "$0")
folder=$(mktemp -d --tmpdir yodel-cluster.XXXX)
PATH=$PATH:/usr/sbin
PATIENCE_S=60
declare -A pids

# In a session of its own, Ctrl-C does not reach it, so stop() can choose the order.
start() {
	local name=$1
	shift
	setsid setpriv --pdeathsig TERM "$@" >"$folder/$name.log" 2>&1 &
	pids[$name]=$!
}

start_nats() {
	start "nats$1" nats-server --config "$here/nats.conf" --name "nats$1" \
		--addr 127.0.0.1 --port "1422$1" --cluster "nats://127.0.0.1:1622$1" \
		--store_dir "$folder/nats$1"
}

start_node() {
	start "node$1" "$programs/yodeld" -c "$here/yodel.ini" \
		-o "cluster.name=node$1" -o "server.control=$folder/node$1.sock" \
		-o "listen.chat=tcp://127.0.0.1:9${1}02 udp://127.0.0.1:9${1}02" \
		-o "listen.resp=tcp://127.0.0.1:638$1" \
		-o "listen.http=tcp://127.0.0.1:9${1}80" -o "listen.admin=tcp://127.0.0.1:9${1}81"
}

# The nodes go first, so that they can finish what they are storing.
stop() {
	trap '' INT TERM HUP
	for kind in node nats; do
		for name in "${!pids[@]}"; do
			if [[ $name == "$kind"* ]] && kill "${pids[$name]}" 2>/dev/null; then
				wait "${pids[$name]}" || true
			fi
		done
	done
	rm -rf "$folder"
}

give_up_on() {
	echo "$1 $2. Its log ends with:" >&2
	tail -n 5 "$folder/$1.log" >&2
	exit 1
}

await_link() {
	until "$programs/yodelctl" -s "$folder/$1.sock" 2>/dev/null | grep -E '^cluster +up' >/dev/null; do
		for name in "${!pids[@]}"; do
			kill -0 "${pids[$name]}" 2>/dev/null || give_up_on "$name" "did not start"
		done
		((SECONDS < PATIENCE_S)) || give_up_on "$1" "has no link to NATS after $PATIENCE_S s"
		sleep 0.1
	done
}

trap stop EXIT
trap 'exit 0' INT TERM HUP
for number in 1 2 3; do
	start_nats $number
	start_node $number
done
for number in 1 2 3; do
	await_link node$number
done

cat <<END

Three nodes share their rooms; Ctrl-C stops them. In other terminals:
  nc 127.0.0.1 9102                        chat on node 1: type /join lobby, then talk
  redis-cli -p 6382 subscribe lobby        the same room on node 2
  curl 127.0.0.1:9380/rooms/lobby -d hi    publish there on node 3
  $programs/yodelctl -s $folder/node1.sock
The chat page is at http://127.0.0.1:9180/, and on ports 9280 and 9380.

To see a failure, kill one of these. Their logs are in $folder.
  node1 ${pids[node1]}, node2 ${pids[node2]}, node3 ${pids[node3]}
  nats1 ${pids[nats1]}, nats2 ${pids[nats2]}, nats3 ${pids[nats3]}
END
wait
