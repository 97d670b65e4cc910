# put-file PATH UMASK OWNER MODE LABEL runs on a node, and takes the content from standard input.
# It prints the topmost path that it creates, or nothing if it changes what was there.
set -eu
path=$1 owner=$3 mode=$4 label=$5
umask "$2"
target=$(realpath --canonicalize-missing -- "$path")
case $target/ in /proc/* | /sys/* | /dev/*)
	echo "it leads to $target, which belongs to the kernel" >&2
	exit 1
	;;
esac

top= missing=$target
while [ ! -e "$missing" ]; do
	top=$missing missing=${missing%/*}/
	[ "$missing" = / ] || missing=${missing%/}
done
case $path in
*/) mkdir -p -- "$target" ;;
*) mkdir -p -- "${target%/*}/" && cat >"$target" ;;
esac
printf %s "$top"
# It gets the label that the policy gives its path, unless its folder has been given another, which it then keeps.
if [ -n "$top" ] && [ -e /sys/fs/selinux/enforce ] && [ -z "$(restorecon -F -n -v -- "${top%/*}/" 2>&1)" ]; then
	restorecon -F -R -- "$top"
fi

[ -z "$owner" ] || chown -- "$owner" "$target"
[ -z "$mode" ] || chmod -- "$mode" "$target"
case $label in
"") ;;
*:*) chcon -- "$label" "$target" ;;
*) chcon --type="$label" -- "$target" ;;
esac
