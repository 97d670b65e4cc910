# Runs in a mount namespace of its own. Gives the folder $1 room for $2, runs the rest, and lists what is left in the folder.
mount -t tmpfs -o "size=$2" small "$1" || exit 99
folder=$1
shift 2
"$@"
status=$?
echo "left: [$(ls -A "$folder")]"
exit $status
