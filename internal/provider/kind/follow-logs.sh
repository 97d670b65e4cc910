# Prints the kubelet's log and those of the named containers of kube-system, each line after the name of its source.
# An empty line says that the node is alive. The script ends with the node.
journalctl --unit=kubelet --follow --lines=all --output=cat | stdbuf -oL sed 's/^/kubelet /' &
followed=
while echo; do
	for name in "$@"; do
		# Each start of a container has a new file.
		for log in /var/log/pods/kube-system_"$name"-*/"$name"/*.log; do
			case $followed in *"<$log>"*) continue ;; esac
			[ -f "$log" ] || continue
			followed="$followed<$log>"
			# The runtime puts the time, the stream and a flag before each line. The host has few inotify instances.
			tail ---disable-inotify --sleep-interval=0.2 --follow=name --lines=+1 "$log" 2>/dev/null |
				stdbuf -oL sed -E "s/^([^ ]* ){3}/$name /" &
		done
	done
	sleep 0.5
done
