#!/bin/sh
# The first process of a container gets no signal that it does not handle, so a bare sleep would ignore SIGTERM.
trap 'exit 0' TERM INT
/bin/sleep 2147483647 &
wait
