# Runs in a mount namespace of its own. Gives the folder $1 room for $2 and the files in earlier/, runs the rest, and lists
# what is left in the folder.
mount -t tmpfs -o "size=$2" small "$1" || exit 99
folder=$1
[ ! -d earlier ] || cp earlier/* "$folder"
shift 2
"$@"
status=$?
echo "left: [$(ls -A "$folder")]"
exit $status
