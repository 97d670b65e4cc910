package preflight

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

const pluginDir = "/opt/cni"

func (r Request) dataDir() string {
	return path.Clean(cmp.Or(r.Config.Setting("data-dir").Value(), "/var/lib/rancher/rke2"))
}

// checkMounts looks at the folders from which RKE2 runs the programs that it unpacks.
func checkMounts(r Request) (found []Finding, _ error) {
	// In a pod that has the node's files, only the first process has the node's mounts.
	table, err := r.read("/proc/1/mounts")
	if err != nil {
		if table, err = r.read("/proc/self/mounts"); err != nil {
			return nil, err
		}
	}
	for _, dir := range []string{r.dataDir() + "/data", pluginDir + "/bin"} {
		if point, options := mountOf(r.resolveLinks(dir), table); slices.Contains(options, "noexec") {
			found = append(found, newFinding(sourceHost, "noexec:"+path.Dir(dir),
				fmt.Sprintf("RKE2 runs programs from %s, and %s is mounted noexec", dir, point),
				fmt.Sprintf("remove noexec from %s in /etc/fstab and remount it, or give %s a mount of its own", point, path.Dir(dir))))
		}
	}
	return found, nil
}

// resolveLinks returns where a folder is or would be, since a site with a small /var often links it elsewhere.
func (r Request) resolveLinks(dir string) string {
	const maxLinks = 40
	resolved := "/"
	rest := strings.Split(dir, "/")
	for links := 0; len(rest) > 0 && links < maxLinks; {
		next := path.Join(resolved, rest[0])
		target, err := fs.ReadLink(r.Root, strings.TrimPrefix(next, "/"))
		rest = rest[1:]
		if err != nil {
			resolved = next
			continue
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
		links++
	}
	return resolved
}

// mountOf returns the last mount that holds a folder, which hides those before it.
func mountOf(dir, table string) (point string, options []string) {
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 4 {
			continue
		}
		candidate := strings.ReplaceAll(fields[1], `\040`, " ")
		if strings.HasPrefix(dir+"/", strings.TrimSuffix(candidate, "/")+"/") && len(candidate) >= len(point) {
			point = candidate
			options = strings.Split(fields[3], ",")
		}
	}
	return point, options
}

var (
	permissivePattern = regexp.MustCompile(`(?m)^\s*permissive\s*=\s*1`)
	allowDirPattern   = regexp.MustCompile(`^allow\w* +perm=(?:any|execute) +all *: *(?:dir=(\S+)|all)$`)
	denyAllPattern    = regexp.MustCompile(`^deny\w* +perm=(?:any|execute) +all *: *all$`)
)

// checkFapolicyd looks for the rules that RKE2's installer writes, ahead of the rule that denies everything else.
func checkFapolicyd(r Request) ([]Finding, error) {
	if !r.isRunning("fapolicyd") {
		return nil, nil
	}
	if settings, _ := r.read("/etc/fapolicyd/fapolicyd.conf"); permissivePattern.MatchString(settings) {
		return nil, nil
	}
	rules, err := r.read("/etc/fapolicyd/fapolicyd.rules")
	if errors.Is(err, fs.ErrNotExist) {
		rules, err = r.read("/etc/fapolicyd/compiled.rules")
	}
	if err != nil {
		return nil, fmt.Errorf("it is running; %w", err)
	}
	dirs := []string{r.dataDir() + "/", pluginDir + "/", "/run/k3s/", "/var/lib/kubelet/"}
	for line := range strings.Lines(rules) {
		line = strings.TrimSpace(line)
		if match := allowDirPattern.FindStringSubmatch(line); match != nil {
			for allowed := range strings.SplitSeq(match[1], ",") {
				dirs = slices.DeleteFunc(dirs, func(dir string) bool { return strings.HasPrefix(dir, allowed) })
			}
		}
		if denyAllPattern.MatchString(line) && len(dirs) > 0 {
			return []Finding{newFinding(sourceHost, "fapolicyd", "fapolicyd is running, and denies the programs in "+strings.Join(dirs, ", "),
				`add "allow perm=any all : dir=DIR" for each to /etc/fapolicyd/rules.d/80-rke2.rules, and run fagenrules --load`)}, nil
		}
	}
	return nil, nil
}

func (r Request) isRunning(program string) bool {
	return slices.ContainsFunc(r.glob("/proc/[0-9]*"), func(process string) bool {
		name, _ := r.read(process + "/comm")
		return strings.TrimSpace(name) == program
	})
}
