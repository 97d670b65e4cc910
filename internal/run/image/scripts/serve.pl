#!/usr/bin/perl
# serve PORT answers every HTTP request with "ok". It loads no module, since the toolbox has none.
my ($port, $inet, $stream) = ($ARGV[0], 2, 1);
$SIG{TERM} = sub { exit 0 };
$SIG{PIPE} = 'IGNORE';
socket(my $server, $inet, $stream, 0) or die "socket: $!\n";
bind($server, pack('S n x12', $inet, $port)) or die "listen tcp :$port: bind: $!\n";
listen($server, 16) or die "listen: $!\n";
while (accept(my $client, $server)) {
	while (<$client>) { last unless /\S/ }
	print $client "HTTP/1.0 200 OK\r\nContent-Length: 3\r\n\r\nok\n";
}
