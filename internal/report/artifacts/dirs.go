package artifacts

import (
	"path/filepath"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
)

// ClusterDir is the folder for the logs of a group's clusters.
func ClusterDir(artifactsDir string, group plan.Group) string {
	return filepath.Join(artifactsDir, "clusters", group.Name)
}

// CaseDir is the folder for a case's evidence.
func CaseDir(artifacts, scenario, name string) string {
	return filepath.Join(artifacts, "cases", scenario, name)
}

// DirOf is CaseDir for the id of a case, or of a matrix's cell.
func DirOf(artifacts, id string) string {
	scenario, name, _ := strings.Cut(id, "/")
	return CaseDir(artifacts, scenario, name)
}
