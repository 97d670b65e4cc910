package preflight

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
)

var (
	ownUmaskPattern  = regexp.MustCompile(`(?m)^Umask:\s*([0-7]+)`)
	unitUmaskPattern = regexp.MustCompile(`(?m)^\s*UMask\s*=\s*([0-7]+)`)
)

// checkUmask looks at both ways to start RKE2. containerd inherits the umask, and with one such as 077 it unpacks images
// that only root can enter, so etcd cannot start as its own user.
func checkUmask(r Request) ([]Finding, error) {
	var found []Finding
	add := func(umask, whose, fix string) {
		const othersMayEnter = 0o055
		if mask, _ := strconv.ParseUint(umask, 8, 32); mask&othersMayEnter != 0 {
			message := fmt.Sprintf("%s has the umask %s, with which only root can use the images that RKE2 unpacks", whose, umask)
			found = append(found, newFinding(sourceHost, "umask", message, fix))
		}
	}
	status, err := r.read("/proc/self/status")
	if match := ownUmaskPattern.FindStringSubmatch(status); match != nil {
		add(match[1], "this shell", "run umask 022 before any rke2 command")
	} else if err == nil {
		err = errors.New("this kernel does not show a process's umask")
	}
	umask, file, unitErr := r.unitUmask()
	add(umask, "RKE2's unit, by "+file+",", "set UMask=0022 there, and run systemctl daemon-reload")
	return found, errors.Join(err, unitErr)
}

// unitUmask returns the last UMask in the unit and its drop-ins, which systemd reads in order of name, or "".
func (r Request) unitUmask() (umask, file string, err error) {
	unit := "rke2-server.service"
	if r.Agent {
		unit = "rke2-agent.service"
	}
	var units []string
	dropIns := map[string]string{}
	// A later folder hides the files of an earlier one.
	for _, dir := range []string{"/usr/lib", "/usr/local/lib", "/run", "/etc"} {
		dir += "/systemd/system/"
		if found := r.glob(dir + unit); found != nil {
			units = found
		}
		for _, dropIn := range slices.Concat(r.glob(dir+"service.d/*.conf"), r.glob(dir+unit+".d/*.conf")) {
			dropIns[path.Base(dropIn)] = dropIn
		}
	}
	for _, name := range slices.Sorted(maps.Keys(dropIns)) {
		units = append(units, dropIns[name])
	}
	for _, candidate := range units {
		content, err := r.read(candidate)
		if err != nil {
			return "", "", err
		}
		for _, match := range unitUmaskPattern.FindAllStringSubmatch(content, -1) {
			umask = match[1]
			file = candidate
		}
	}
	return umask, file, nil
}
