package kind

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
)

// crash is a component that will not run.
type crash struct {
	component string
	// cause is nil if only the component's own log says why.
	cause error
}

// crashDetector finds crashes in a kubelet's log. Without it, kubeadm would wait four minutes for a component that has crashed.
type crashDetector struct {
	node            string
	lastError       string
	kubeletExits    int
	sandboxFailures map[string]int
}

// tolerated is how many failures are put down to a temporary cause, such as containerd still starting.
const tolerated = 2

var (
	errorLine = regexp.MustCompile(`^([EF]\d{4} |Error: |panic: )`)
	// Up to 1.20 the kubelet writes a pod as NAME_NAMESPACE(UID), and leaves the quotes unescaped.
	podFailure = regexp.MustCompile(`Error syncing pod.* with (CrashLoopBackOff|ErrImagePull|ErrImageNeverPull|CreatePodSandboxError)`)
	systemPod  = regexp.MustCompile(`pod="kube-system/([a-z0-9.-]+)"|\("([a-z0-9.-]+)_kube-system\(`)
)

// read returns the crash that a line proves, or nil.
func (d *crashDetector) read(line string) *crash {
	if errorLine.MatchString(line) {
		d.lastError = line
	}
	switch {
	case strings.Contains(line, "Failed to start ContainerManager") && strings.Contains(line, "invalid kernel flag"):
		return &crash{component: kubelet, cause: fmt.Errorf("%w on %s: %s", cluster.ErrNodeRefused, d.node, line)}
	case strings.HasPrefix(line, "kubelet.service: Failed with result"):
		d.kubeletExits++
		if d.kubeletExits > tolerated {
			return &crash{component: kubelet, cause: fmt.Errorf("the kubelet keeps crashing on %s: %s", d.node, cmp.Or(d.lastError, line))}
		}
	}
	return d.readPodFailure(line)
}

func (d *crashDetector) readPodFailure(line string) *crash {
	failure := podFailure.FindStringSubmatch(line)
	if failure == nil {
		return nil
	}
	pod := systemPod.FindStringSubmatch(line)
	if pod == nil {
		return nil
	}
	component := d.componentOf(pod[1] + pod[2])
	if component == "" {
		return nil
	}
	switch failure[1] {
	// The kubelet backs off from the second exit on, so one restart is forgiven.
	case "CrashLoopBackOff":
		return &crash{component: component}
	case "CreatePodSandboxError":
		if d.sandboxFailures == nil {
			d.sandboxFailures = map[string]int{}
		}
		d.sandboxFailures[pod[0]]++
		if d.sandboxFailures[pod[0]] <= tolerated {
			return nil
		}
	}
	return &crash{component: component, cause: fmt.Errorf("%s cannot start on %s: %s", component, d.node, line)}
}

func (d *crashDetector) componentOf(pod string) string {
	for _, static := range []string{apiServer, controllerManager, scheduler, etcd} {
		if pod == static+"-"+d.node {
			return static
		}
	}
	for _, addOn := range []string{kubeProxy, coreDNS} {
		if strings.HasPrefix(pod, addOn+"-") {
			return addOn
		}
	}
	return ""
}
