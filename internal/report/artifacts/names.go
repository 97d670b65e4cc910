package artifacts

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/internal/base/text"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// The reports of a run, besides resultfile.Name.
const (
	JUnitFile         = "junit.xml"
	SARIFFile         = "results.sarif"
	PageFile          = "report.html"
	SummaryFile       = "summary.md"
	QualificationFile = "qualification.json"
	ReplyFile         = "reply.md"
)

// Reports returns the names of all files that say how a run ended.
func Reports() []string {
	return append(DerivedReports(), resultfile.Name)
}

// DerivedReports are those that can be made again from results.json.
func DerivedReports() []string {
	return []string{JUnitFile, SARIFFile, PageFile, SummaryFile, QualificationFile, ReplyFile}
}

// logs matches the names of the logs that a run and its providers write. A node's name may come before one.
const logs = "events|suite|audit|rancher|console|etcd|kube-apiserver|kube-controller-manager|kube-scheduler|kube-proxy|kubelet|kubeadm|containerd|coredns|network-policies|auditd|rke2|gatekeeper|kyverno"

var (
	evidenceDirPattern = regexp.MustCompile(`^(?:cases/[^/]+|clusters)/[^/]+`)
	// evidenceFilePattern matches the rest of a name after a case's or a cluster's folder.
	evidenceFilePattern = regexp.MustCompile(`^/(?:applied\.yaml|fix-patch\.yaml|fix-objects\.yaml|pods/[^/_]+_[^/_]+_[^/_]+\.log|(?:\d+/)?(?:[a-z0-9-]+-)?(?:` + logs + `)\.log)$`)
)

// isEvidenceDir reports whether a name is that of a case's or a cluster's folder.
func isEvidenceDir(name string) bool {
	return fs.ValidPath(name) && evidenceDirOf(name) == name
}

func evidenceDirOf(name string) string {
	return evidenceDirPattern.FindString(name)
}

func isEvidenceFile(name string) bool {
	return evidenceFilePattern.MatchString(strings.TrimPrefix(name, evidenceDirOf(name)))
}

// unrecordedEvidence finds the evidence of a suite in Go, or of a release that kept no record, by the files that each such folder has.
func unrecordedEvidence(dir string) (found []string) {
	clusters, _ := fs.Glob(os.DirFS(dir), "clusters/*/suite.log") // only a malformed pattern fails
	cases, _ := fs.Glob(os.DirFS(dir), "cases/*/*/events.log")
	for _, name := range slices.Concat(clusters, cases) {
		if strings.HasPrefix(name, "clusters/") || hasOwnApplied(filepath.Join(dir, path.Dir(name))) {
			found = append(found, path.Dir(name))
		}
	}
	return found
}

func hasOwnApplied(dir string) bool {
	head, err := headOf(filepath.Join(dir, "applied.yaml"))
	return err == nil && (head == "" || strings.HasPrefix(head, "---\n# from "))
}

// isReport recognises one of gauntlet's reports by how it begins. It is for reports that have no checksum in the record,
// because they are rewritten during a run or come from a release that kept no record.
func isReport(dir, name string) bool {
	marks := map[string]string{
		resultfile.Name:   `"apiVersion":\s*"gauntlet/`,
		QualificationFile: `"apiVersion":\s*"gauntlet/`,
		JUnitFile:         `<testsuites name="gauntlet"`,
		SARIFFile:         `"driver":\s*\{\s*"name":\s*"gauntlet"`,
		PageFile:          `(?s)^<!doctype html>.*"Content-Security-Policy".*"no-referrer">\s*<meta http-equiv="x-dns-prefetch-control" content="off">\s*<title>`,
		SummaryFile:       "^# gauntlet\\b",
	}
	if marks[name] == "" {
		return false
	}
	head, err := headOf(filepath.Join(dir, name))
	return err == nil && regexp.MustCompile(marks[name]).MatchString(head)
}

func headOf(file string) (string, error) {
	const headBytes = 2048
	content, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer content.Close()
	head, err := io.ReadAll(io.LimitReader(text.NewReader(content), headBytes))
	return string(head), err
}

// ClusterDir is the folder for the logs of a group's clusters.
func ClusterDir(artifactsDir string, group plan.Group) string {
	return filepath.Join(artifactsDir, "clusters", group.Name)
}

// DirOf is the folder for the evidence of a case, or of a matrix's cell, with the given id.
func DirOf(artifacts, id string) string {
	return filepath.Join(artifacts, "cases", id)
}
