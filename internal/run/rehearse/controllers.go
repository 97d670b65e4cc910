package rehearse

import (
	"context"
	"crypto/sha256"
	"errors"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
)

// Controllers sends as dry runs the requests that Kubernetes' controllers would make. It is safe for concurrent use.
type Controllers struct {
	Server
	// HasPolicies is set if a policy or a webhook may read a pod's name and labels, or refuse a ReplicaSet or a Job.
	HasPolicies bool
	// KeepsPod reports whether a finding needs the admitted pod.
	KeepsPod func(*corev1.Pod) bool

	mutex sync.Mutex
	// asked has the question about each distinct pod, by the checksum of all that admission reads of it.
	asked map[[sha256.Size]byte]*question
}

type question struct {
	podName string
	answer  func() (answer, error)
}

// Judge returns what would become of a workload, and the warnings for its pod. stored is the workload as the server would store it.
func (c *Controllers) Judge(ctx context.Context, workload, stored manifest.Object) (_ observe.Finding, warnings []string, _ error) {
	if why := podtemplate.WhyDormant(stored); why != "" {
		workload.Body = stored.Body
		return observe.Dormant(workload, why), nil, nil
	}
	made := podtemplate.Claims(stored)
	if c.HasPolicies {
		if owner, hasOwner := podtemplate.IntermediateOwner(stored); hasOwner {
			made = append(made, owner)
		}
	}
	for _, object := range made {
		refused, err := c.judgeMade(ctx, workload, object)
		if err != nil {
			return observe.Finding{}, nil, err
		}
		if len(refused) > 0 {
			return refused[0], nil, nil
		}
	}
	found := podtemplate.Of(stored)
	if len(found.Pods) == 0 {
		return observe.Finding{}, nil, errors.New(strings.Join(found.Unread, "; "))
	}
	answered, err := c.sendOnce(ctx, found.Pods[0])
	finding := c.finding(workload, answered.refusal)
	finding.Pod = answered.pod
	// Only a policy or an SCC is asked about the pod again.
	if c.HasPolicies || isRefusedBy(finding, violation.SCC) {
		finding.Described = found.Pods[0]
	}
	return finding, answered.warnings, err
}

// sendOnce sends a pod unless an identical one has been sent, and then gives that one's answer under this one's name.
func (c *Controllers) sendOnce(ctx context.Context, pod *corev1.Pod) (answer, error) {
	key, err := c.checksumOf(pod)
	if err != nil {
		return answer{}, err
	}
	c.mutex.Lock()
	if c.asked == nil {
		c.asked = map[[sha256.Size]byte]*question{}
	}
	if c.asked[key] == nil {
		c.asked[key] = &question{podName: pod.Name, answer: sync.OnceValues(func() (answer, error) { return c.sendAndTrim(ctx, pod) })}
	}
	first := c.asked[key]
	c.mutex.Unlock()

	answered, err := first.answer()
	// A refusal that names no rule may be temporary, so the next question goes to the server.
	if answered.refusal != "" && len(rules.FromRefusal(answered.refusal, c.Client.Version)) == 0 {
		c.mutex.Lock()
		delete(c.asked, key)
		c.mutex.Unlock()
	}
	answered.refusal = strings.ReplaceAll(answered.refusal, strconv.Quote(first.podName)+" is ", strconv.Quote(pod.Name)+" is ")
	if answered.pod != nil && first.podName != pod.Name {
		answered.pod = new(*answered.pod)
		answered.pod.Name = pod.Name
	}
	return answered, err
}

func (c *Controllers) sendAndTrim(ctx context.Context, pod *corev1.Pod) (answer, error) {
	answered, err := c.send(ctx, pod)
	switch {
	case answered.pod == nil:
	case c.KeepsPod(answered.pod):
		answered.pod.ManagedFields = nil
	default:
		answered.pod = nil
	}
	return answered, err
}

// checksumOf leaves out the name, the labels and the owner, which Pod Security, PodSecurityPolicy and SCCs do not read.
func (c *Controllers) checksumOf(pod *corev1.Pod) ([sha256.Size]byte, error) {
	read := pod
	if !c.HasPolicies {
		read = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Annotations: pod.Annotations}, Spec: pod.Spec}
	}
	encoded, err := read.Marshal()
	return sha256.Sum256(append(encoded, creatorOf(pod)...)), err
}
