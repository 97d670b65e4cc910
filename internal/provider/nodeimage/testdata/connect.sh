# Opens a TCP connection to host $0 and port $1.
exec 3<>"/dev/tcp/$0/$1" && echo connected
