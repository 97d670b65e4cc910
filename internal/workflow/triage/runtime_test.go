package triage_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
)

func TestAPasteAndALiveLogGiveTheSameRule(t *testing.T) {
	for rule, texts := range map[string][]string{
		runtime.ReadOnly: {
			`Exception in thread "main" java.io.IOException: Read-only file system` + "\n\tat java.base/java.io.File.createTempFile(File.java:2170)",
			`java.io.FileNotFoundException: logs/app.log (Read-only file system)`,
			`java.nio.file.FileSystemException: logs: Read-only file system`,
			`Error: Os { code: 30, kind: ReadOnlyFilesystem, message: "Read-only file system" }`,
			`/docker-entrypoint.sh: line 12: config.yml: Read-only file system`,
			`sh: 1: config.yml: Read-only file system`,
		},
		runtime.Denied: {
			`java.nio.file.AccessDeniedException: /usr/share/elasticsearch/data/nodes`,
			"Caused by: java.nio.file.AccessDeniedException: data/a -> data/b\n\tat sun.nio.fs.UnixException.rethrow(UnixException.java:90)",
			`{"error":"java.nio.file.AccessDeniedException: /data/nodes"}`,
			`ElasticsearchException[failed to bind service]; nested: AccessDeniedException[/data/nodes];`,
			`System.UnauthorizedAccessException: Access to the path '/app/logs' is denied.`,
			`java.io.IOException: Permission denied`,
			`java.io.FileNotFoundException: app.log (Permission denied)`,
			`Error: Os { code: 13, kind: PermissionDenied, message: "Permission denied" }`,
			`tee: out.log: Permission denied`,
		},
		runtime.NotPermitted: {
			`ping: permission denied (are you root?)`,
			`iptables v1.8.7 (nf_tables): Could not fetch rule set generation id: Permission denied (you must be root)`,
		},
		"": {
			`git@example.com: Permission denied (publickey).`,
			`/entry.sh: line 3: git@example.com: Permission denied (gssapi-keyex,gssapi-with-mic).`,
			`ERROR:  permission denied for table users`,
			`ERROR 1045 at line 1: Permission denied`,
			`java.io.IOException: org.postgresql.util.PSQLException: ERROR: permission denied`,
			`java.io.IOException: Permission denied: user=web, access=WRITE, inode="/":hdfs`,
			`com.jcraft.jsch.SftpException: Permission denied`,
			`org.springframework.security.access.AccessDeniedException: /admin`,
			`java.nio.file.AccessDeniedException: s3a://bucket/a: getFileStatus on s3a://bucket/a`,
			`java.nio.file.AccessDeniedException: bucket: No AWS Credentials provided`,
			`AccessDeniedException: User is not authorized to perform kms:Decrypt`,
			`System.UnauthorizedAccessException: The token has expired`,
			`Status { code: PermissionDenied, message: "Permission denied" }`,
			`GET /v1/secret/web: permission denied`,
			`vault.example.com: permission denied`,
			`We get a java.nio.file.AccessDeniedException: it happens at each start`,
			`The symptom: Read-only file system`,
			`If ping says permission denied (are you root?), add the capability`,
		},
	} {
		want := BeEmpty()
		if rule != "" {
			want = ConsistOf(HaveField("Rule", rule))
		}
		for _, text := range texts {
			NewWithT(t).Expect(scan(t, text)).To(want, text)
			NewWithT(t).Expect(runtime.FromOutput("app", text)).To(want, text)
		}
	}
}

func TestAnInnerExceptionIsNoSecondMessage(t *testing.T) {
	const outer = "System.UnauthorizedAccessException: Access to the path '/app/logs' is denied."
	found := messages(t, strings.NewReader(outer+"\n ---> System.IO.IOException: Permission denied"))
	NewWithT(t).Expect(found).To(ConsistOf(HaveField("Text", outer)))
}
