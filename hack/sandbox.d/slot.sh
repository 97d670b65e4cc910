# A slot is a folder of the cache that one sandbox holds at a time. Its engine keeps the node image from run to run.

readonly engine_start_seconds=60 engine_stop_seconds=20
engine=
network=

claim_slot() {
  local number
  for ((number = 0; ; number++)); do
    slot=$cache/slots/$number
    mkdir -p "$slot"
    exec {slot_lock}>"$slot/lock"
    flock --nonblock $slot_lock && break
    exec {slot_lock}>&-
  done
  # The name follows from the slot, so that its next holder finds what a killed sandbox left.
  name=gauntlet-sandbox-$(fingerprint <<<"$slot")
  run=/run/$name
  remove_traces
}

release_slot() {
  local status=$?
  set +e
  trap '' INT TERM HUP PIPE
  if [[ $engine ]]; then
    empty_engine && rm "$slot/used"
    stop_engine
  fi
  [[ -z $network ]] || end_stragglers
  remove_traces
  exit $status
}

remove_traces() {
  # An engine that was not emptied would start its old containers again.
  [[ ! -e $slot/used ]] || rm -rf "$slot/docker" "$slot/containerd"
  rm -rf "$run" "${slot:?}"/{used,bin,images,tools,node-image}
  # Other sandboxes' cgroups come and go during the search.
  { find /sys/fs/cgroup -type d -name "$name" -prune 2>/dev/null || true; } | while read -r cgroup; do
    find "$cgroup" -depth -type d -delete
  done
}

# When the engine's first process ends, the kernel ends its containers and undoes its mounts, even after a kill -9.
start_engine() {
  local deadline=$((SECONDS + engine_start_seconds))
  mkdir -m 700 "$run"
  touch "$slot/used"
  setpriv --pdeathsig KILL setsid unshare --net --pid --mount-proc --propagation slave --kill-child \
    "$parts/engine" "$slot" "$run" "$name" </dev/null &>"$slot/engine.log" {stdout}>&- &
  engine=$!
  until [[ -S $run/docker.sock ]] && timeout $engine_start_seconds docker version &>/dev/null; do
    exit_if_signalled
    if ! kill -0 $engine 2>/dev/null || ((SECONDS > deadline)); then
      tail -n 5 "$slot/engine.log"
      fail "the engine did not start; see $slot/engine.log"
    fi
    sleep 0.05
  done
  exec {network}<"/proc/$engine/ns/net"
}

load_node_image() {
  local archive
  read -r node_image archive <"$slot/node-image"
  docker image inspect "$node_image" &>/dev/null && return
  say "loading $node_image"
  supervise docker load --quiet --input "$archive" </dev/null >/dev/null || [[ $signalled ]] ||
    fail "could not load $archive; delete it to have it built again"
}

# Removes all but the node image.
empty_engine() {
  local docker=(timeout "$engine_stop_seconds" docker) containers images
  containers=$("${docker[@]}" ps --all --quiet) || return
  xargs -r "${docker[@]}" rm --force --volumes <<<"$containers" || return
  images=$("${docker[@]}" images --format '{{.Repository}}:{{.Tag}}') || return
  grep -vxF -e "${node_image-}" <<<"$images" | grep -vF '<none>' | xargs -r "${docker[@]}" rmi --force
  "${docker[@]}" volume prune --all --force && "${docker[@]}" network prune --force && "${docker[@]}" image prune --force
} &>/dev/null

stop_engine() {
  local deadline=$((SECONDS + engine_stop_seconds))
  kill -TERM -- -$engine
  while kill -0 $engine && ((SECONDS < deadline)); do sleep 0.02; done
  kill -0 $engine && kill -KILL $engine
  wait $engine
} 2>/dev/null

# Only the command's descendants are in the network namespace, and they would keep it alive.
end_stragglers() {
  local process
  for process in /proc/[0-9]*; do
    [[ $process/ns/net -ef /proc/$$/fd/$network ]] && kill -KILL "${process#/proc/}"
  done
} 2>/dev/null
