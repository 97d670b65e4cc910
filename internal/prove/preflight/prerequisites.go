package preflight

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
)

// checkSysctls checks the four sysctls that RKE2 does, and two more that its kubelet does.
func checkSysctls(r Request) (found []Finding, _ error) {
	if !r.Config.AsksForCIS() && !r.Config.Setting("protect-kernel-defaults").Is(true) {
		return nil, nil
	}
	wanted := cis.HostSysctls()
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		value, err := r.read("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
		value = strings.TrimSpace(value)
		if err == nil && value != wanted[name] {
			found = append(found, newFinding(violation.CIS, "sysctl:"+name,
				fmt.Sprintf("invalid kernel parameter value %s=%s - expected %s", name, value, wanted[name]),
				fmt.Sprintf("add %s=%s to /etc/sysctl.d/60-rke2-cis.conf, and run sysctl --system", name, wanted[name])))
		}
		faults = append(faults, err)
	}
	return found, errors.Join(faults...)
}

// checkEtcdUser looks in the files alone, since RKE2 asks no directory service.
func checkEtcdUser(r Request) ([]Finding, error) {
	if r.profileName() == "" || r.Agent {
		return nil, nil
	}
	var missing, fixes []string
	for _, account := range []struct{ kind, file, fix string }{
		{"group", "/etc/group", "groupadd -r etcd"},
		{"user", "/etc/passwd", `useradd -r -c "etcd user" -s /sbin/nologin -M -g etcd etcd`},
	} {
		content, err := r.read(account.file)
		if err != nil {
			return nil, err
		}
		if !strings.Contains("\n"+content, "\netcd:") {
			missing = slices.Insert(missing, 0, fmt.Sprintf("missing required: %s: unknown %[1]s etcd", account.kind))
			fixes = append(fixes, account.fix)
		}
	}
	if len(missing) == 0 {
		return nil, nil
	}
	return []Finding{newFinding(violation.CIS, cis.EtcdUser, strings.Join(missing, "\n"), "run "+strings.Join(fixes, " && "))}, nil
}
