# Runs on a node. Prints a record for each component: its process id and arguments, each ended by NUL, and then RS.
for process in /proc/[0-9]*; do
	{ read -r name <"$process/comm"; } 2>/dev/null || continue
	case $name in
	kube-apiserver | kube-controller | kube-scheduler | etcd | kubelet) ;;
	*) continue ;;
	esac
	# A workload may run these programs too, in a network of its own.
	[ "$process/ns/net" -ef /proc/self/ns/net ] || continue
	[ -z "${CONTROL_PLANE_FOLDER-}" ] || [ "$process/cwd" -ef "$CONTROL_PLANE_FOLDER" ] || continue
	printf '%s\000' "${process#/proc/}"
	cat "$process/cmdline" 2>/dev/null
	printf '\036'
done
exit 0
