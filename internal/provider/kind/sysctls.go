package kind

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

var sysctlPattern = regexp.MustCompile(`^[a-z0-9_]+(\.[A-Za-z0-9_-]+)+$`)

func checkSysctlNames(sysctls map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(sysctls)) {
		if !sysctlPattern.MatchString(name) {
			return fmt.Errorf("%q is not the name of a sysctl; write it with dots, like kernel.panic", name)
		}
	}
	return nil
}

// shadowFiles returns the files that shadow the sysctls before every start of the kubelet, which would otherwise write to the
// host's kernel. Mounts do not survive a node's restart, and an engine refuses to make any inside /proc.
func shadowFiles(chosen map[string]string) nodes.Files {
	files := engine.ShadowFiles(chosen)
	files["/etc/systemd/system/kubelet.service.d/zz-gauntlet.conf"] = fmt.Sprintf("[Service]\nExecStartPre=/bin/sh %s %s\n", engine.ShadowScript, engine.ShadowDir)
	return files
}

// shadowSysctls runs the script of shadowFiles, and checks that the kubelet's unit will run it too.
func (n node) shadowSysctls(ctx context.Context) error {
	if err := n.run(ctx, "sh", engine.ShadowScript, engine.ShadowDir); err != nil {
		return fmt.Errorf("shadowing the host's sysctls: %w", err)
	}
	before, err := n.Exec(ctx, nil, "systemctl", "show", "--property=ExecStartPre", "kubelet")
	if err != nil {
		return err
	}
	if !strings.Contains(string(before), engine.ShadowScript) {
		return fmt.Errorf("the kubelet's unit on %s ignores its drop-in, and could change the host's sysctls; use another node image", n.name)
	}
	return nil
}

// setNetworkSysctls sets what the masked unit systemd-sysctl would set on kindest/node, where pods need it to reach the engine's resolver.
// These belong to the node's own network namespace.
func (n node) setNetworkSysctls(ctx context.Context) error {
	return n.run(ctx, "sysctl", "--write",
		"net.ipv4.conf.all.route_localnet=1", "net.ipv4.conf.all.arp_ignore=0", "net.ipv4.conf.all.rp_filter=1", "net.ipv4.conf.default.rp_filter=1")
}
