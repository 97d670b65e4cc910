package engine

import (
	_ "embed"
	"maps"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
)

//go:embed shadow-sysctls.sh
var shadowScript string

// In a container, `sh ShadowScript ShadowDir` mounts the files of ShadowFiles over the host's sysctls.
const (
	ShadowScript = "/etc/gauntlet/shadow-sysctls.sh"
	ShadowDir    = "/etc/gauntlet/sysctls"
)

// ShadowFiles returns the script and one file for each sysctl, by path. A sysctl that is not chosen gets the value that a kubelet wants.
func ShadowFiles(chosen map[string]string) map[string]string {
	files := map[string]string{ShadowScript: shadowScript}
	sysctls := cis.HostSysctls()
	maps.Copy(sysctls, chosen)
	for name, value := range sysctls {
		files[ShadowDir+"/"+name] = value + "\n"
	}
	return files
}
