# noexec FOLDER runs on a node. It prints the mount that it has changed, with "new " before one that it has made.
set -eu
folder=$(realpath --canonicalize-missing -- "$1")
case $folder/ in /proc/* | /sys/* | /dev/*)
	echo "it leads to $folder, which belongs to the kernel" >&2
	exit 1
	;;
esac
mkdir -p -- "$folder"
if ! mountpoint -q -- "$folder"; then
	mount --rbind -- "$folder" "$folder"
	printf 'new '
elif findmnt --noheadings --output=OPTIONS --mountpoint "$folder" | grep -qw noexec; then
	exit
fi
echo "$folder"
# With bind, only this mount changes, and not the file system, which may be the host's.
mount --options=remount,bind,noexec -- "$folder"
