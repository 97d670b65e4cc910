package preflight

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
)

func checkSELinux(r Request) ([]Finding, error) {
	mode, err := r.read("/sys/fs/selinux/enforce")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	enabled := err == nil
	enforcing := strings.TrimSpace(mode) == "1"
	setting := r.Config.Setting("selinux")
	// The packages, which put the program there, turn it on in their unit.
	asked := setting.Is(true) || !setting.Is(false) && r.glob("/usr/bin/rke2") != nil
	var found []Finding
	switch {
	case setting.Is(true) && !enabled:
		found = append(found, newFinding(sourceHost, "selinux-mode", "the configuration asks for SELinux, which is disabled, so no container is confined",
			"set SELINUX=enforcing in /etc/selinux/config and reboot, or remove the key").at(setting))
	case setting.Is(true) && !enforcing:
		found = append(found, newFinding(sourceHost, "selinux-mode", "the configuration asks for SELinux, which is permissive, so no container is confined",
			"run setenforce 1, and set SELINUX=enforcing in /etc/selinux/config").at(setting))
	case enforcing && !asked:
		found = append(found, newFinding(sourceHost, "selinux-mode", "SELinux is enforcing, and RKE2 is not told to label its containers", "set selinux: true"))
	}
	if missing := r.missingPolicies(); len(missing) > 0 && (enforcing || enabled && asked) {
		found = append(found, newFinding(sourceHost, "selinux-packages", "the policy lacks "+strings.Join(missing, " and "),
			"install "+strings.Join(missing, " and ")+" before RKE2 first starts"))
	}
	return found, nil
}

// missingPolicies returns the SELinux packages whose modules are missing. It looks for modules, since an administrator may load one by
// hand.
func (r Request) missingPolicies() (packages []string) {
	for _, module := range []string{"container", "rke2"} {
		isThere := func(pattern string) bool { return r.glob(pattern) != nil }
		if !slices.ContainsFunc([]string{
			"/usr/share/selinux/packages/" + module + ".pp*", "/usr/share/selinux/packages/*/" + module + ".pp*",
			"/var/lib/selinux/*/active/modules/*/" + module, "/etc/selinux/*/active/modules/*/" + module,
		}, isThere) {
			packages = append(packages, module+"-selinux")
		}
	}
	return packages
}
