#!/usr/bin/env bash
# What the sandbox's tests run inside it. The first argument names the function.
set -euo pipefail

mimic() {
  pwd
  printf '[%s]' "$@"
  echo
  cat
  exit 7
}

network() {
  readlink /proc/self/ns/net
  sed -n 's/^ *\([^ ]*\):.*/\1/p' /proc/net/dev
  awk '$2 == "00000000"' /proc/net/route
  awk '$2 == "00" && $10 != "lo"' /proc/net/ipv6_route 2>/dev/null || true
}

supplies() {
  echo "offline $GAUNTLET_OFFLINE"
  echo "mirror $GAUNTLET_MIRROR"
  gauntlet version
  docker images --format '{{.Repository}}:{{.Tag}}'
  docker load --quiet --input "$GAUNTLET_IMAGES/gatekeeper.tar"
  docker run --network none openpolicyagent/gatekeeper:v3.23.0 --help 2>&1 | grep -e '^ *-audit-interval'
}

settings() {
  printenv GAUNTLET_MIRROR GAUNTLET_IMAGES
}

litter() {
  local image
  image=$(docker images --quiet)
  docker tag "$image" litter
  docker network create litter >/dev/null
  docker run --detach --restart always --network litter --volume litter:/data --entrypoint sleep litter infinity >/dev/null
  [[ ${1-} != daemon ]] || setsid --fork sleep 600 &>/dev/null
  trap 'exit 8' INT
  trap 'exit 9' TERM
  echo "$(readlink /proc/self/ns/net) $(dirname "${DOCKER_HOST#unix://}")"
  cat
}

inventory() {
  docker ps --all --quiet
  docker volume ls --quiet
  docker network ls --format '{{.Name}}'
  docker images --format '{{.Repository}}'
}

"$@"
