#!/bin/sh
# Says which port the real API server is about to take, and starts it once the test has had its turn.
for argument; do
  case $argument in --secure-port=*)
    echo "${argument#*=}" >port
    until [ -e go ]; do /bin/sleep 0.01; done
    ;;
  esac
done
exec "${0%/*}/real" "$@"
