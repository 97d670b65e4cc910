# Lays each file of a folder over the entry of /proc/sys that it names, unless it is there already.
set -eu
cd "$1"
for name in *; do
	entry=/proc/sys/$(echo "$name" | tr . /)
	[ "$entry" -ef "$name" ] || mount --bind "$name" "$entry"
	if ! [ "$entry" -ef "$name" ]; then
		echo "$entry is still the host's" >&2
		exit 1
	fi
done
