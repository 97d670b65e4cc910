# protect-host SHADOW_SCRIPT SHADOW_DIR PROGRAM... is the first process of a privileged container.
# Only /proc/sys/net is the container's own, and systemd or a kubelet would write to the rest.
set -eu
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
mount -o remount,bind,ro /sys
sh "$1" "$2"
shift 2
mount --make-rshared /
exec "$@"
