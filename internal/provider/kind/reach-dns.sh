# Runs on a node. Succeeds if the name server behind the Service's address $1 takes a connection.
exec timeout 2 bash -c ': <"/dev/tcp/$0/53"' "$1"
