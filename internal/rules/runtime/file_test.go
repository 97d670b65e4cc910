package runtime_test

import (
	"testing"

	. "github.com/onsi/gomega"
)

const request = `, client: 10.0.0.1, server: _, request: "POST /ping/create/SECRET HTTP/1.1", upstream: "http://10.42.0.9:8080/bind:80"`

func TestAPathThatIsNotTheDeniedFileGivesNoAttempt(t *testing.T) {
	for _, line := range []string{
		`[crit] 7#7: *1 connect() to 10.42.0.9:8080 failed (13: Permission denied) while connecting to upstream` + request,
		`[crit] 7#7: *1 connect() to 10.42.0.9:8080 failed (1: Operation not permitted) while connecting to upstream` + request,
		`[crit] 7#7: *1 connect() to unix:/run/php.sock failed (13: Permission denied) while connecting to upstream` + request,
		`(13)Permission denied: [client 10.0.0.1:4000] AH00035: access to /reset/SECRET denied`,
		`GET /reset/SECRET: open sessions.db: permission denied`,
		`serving /reset/SECRET: dial tcp 10.0.0.1:5432: connect: permission denied`,
		`serving /reset/SECRET: [Errno 13] Permission denied: 'sessions.db'`,
		`Get "http://web/a?next=/reset/SECRET": dial tcp 10.0.0.1:80: connect: permission denied`,
		`open sessions.db: permission denied (while serving /reset/SECRET)`,
		`dial unix /run/a.sock: connect: permission denied`,
		`/docker-entrypoint.sh: line 12: ./config.yml: Read-only file system`,
		`/opt/app/logs/start.sh: 12: cannot create app.pid: Read-only file system`,
		`/usr/bin/tool: cannot open file: Permission denied`,
	} {
		NewWithT(t).Expect(attemptIn(t, line)).To(BeZero(), line)
	}
}

func TestTheDeniedFileIsFoundOnEitherSideOfTheError(t *testing.T) {
	for _, line := range []string{
		`[crit] 7#7: *1 open() "/srv/a" failed (13: Permission denied) while reading upstream` + request,
		`GET /reset/SECRET: open /srv/a: permission denied`,
		`could not connect: open /srv/a: permission denied`,
		`loading /etc/app.yaml: [Errno 13] Permission denied: '/srv/a'`,
		`Error: EACCES: permission denied, open '/srv/a'`,
		`Errno::EACCES: Permission denied @ rb_sysopen - /srv/a`,
		`Error: Permission denied (os error 13) at path "/srv/a"`,
		`(13)Permission denied: AH00091: httpd: could not open error log file /srv/a.`,
		`PHP Warning:  fopen(/srv/a): Failed to open stream: Permission denied in /var/www/a.php on line 3`,
		`System.UnauthorizedAccessException: Access to the path '/srv/a' is denied. ---> System.IO.IOException: Permission denied`,
		`tar: /srv/a: Cannot open: Permission denied`,
		`/entry.sh: line 4: /srv/a: Permission denied`,
		`/srv/a: Permission denied at /usr/bin/tool line 3.`,
	} {
		NewWithT(t).Expect(attemptIn(t, line)).To(And(HaveField("Path", "/srv/a"), HaveField("Writes", false)), line)
	}
}
