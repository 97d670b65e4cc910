package impact

import (
	"crypto/sha256"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/input/census"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// levels has the strictest level that each namespace meets. It lacks a namespace that has a pod which could not be judged.
type levels map[string]admission.Level

// levelProbe sends each different pod to one namespace that enforces restricted, and one that enforces baseline.
type levelProbe struct {
	// trials are in the order of strictLevels.
	trials []trial
	// distinct has, for each of the cluster's pods, the place of its like among those that are sent.
	distinct []int
}

// strictLevels are in the order in which a refusal lowers a namespace.
func strictLevels() []admission.Level {
	return []admission.Level{admission.LevelRestricted, admission.LevelBaseline}
}

// podSecurityOnly returns a cluster of the target's version with one profile. For a version that has no Pod Security by default, it takes
// the one that removed PodSecurityPolicy, which is where such a cluster has to go.
func podSecurityOnly(target Target, name profile.Name) (cluster scenario.Cluster, err error) {
	cluster = scenario.Cluster{Kubernetes: target.Kubernetes, AnyPatch: target.AnyPatch}
	if !cluster.Kubernetes.AtLeast(1, 23, 0) {
		cluster.AnyPatch = true
		if cluster.Kubernetes, err = release.Kubernetes("1.25"); err != nil {
			return cluster, err
		}
	}
	cluster.Profile, err = profile.Resolve(profile.Request{Kubernetes: cluster.Kubernetes, Names: []profile.Name{name}})
	return cluster, err
}

func newLevelProbe(pods []census.Pod, target Target) (levelProbe, error) {
	var probe levelProbe
	var sent []census.Pod
	places := map[[sha256.Size]byte]int{}
	for _, pod := range pods {
		lean := census.Lean(pod.Pod)
		lean.ObjectMeta = metav1.ObjectMeta{Annotations: lean.Annotations}
		lean.Spec.ServiceAccountName = ""
		lean.Spec.DeprecatedServiceAccount = ""
		lean.Spec.PriorityClassName = ""
		lean.Spec.RuntimeClassName = nil
		encoded, err := lean.Marshal()
		if err != nil {
			return probe, fmt.Errorf("%s: %w", pod.Workload, err)
		}
		checksum := sha256.Sum256(encoded)
		if _, isSent := places[checksum]; !isSent {
			places[checksum] = len(sent)
			lean.Name = fmt.Sprint("pod-", len(sent)+1)
			sent = append(sent, census.Pod{Pod: lean, Workload: pod.Workload, At: pod.At})
		}
		probe.distinct = append(probe.distinct, places[checksum])
	}
	cluster, err := podSecurityOnly(target, profile.Restricted)
	for i := 0; err == nil && i < len(strictLevels()); i++ {
		level := strictLevels()[i]
		namespace := census.NewObject("v1", "Namespace", "", "gauntlet-"+string(level))
		namespace.Body.SetLabels(map[string]string{admission.EnforceLabel: string(level)})
		for _, pod := range sent {
			pod.Namespace = namespace.Namespace()
		}
		var one trial
		one, err = newTrial(string(level), cluster, []manifest.Object{namespace}, nil, sent)
		probe.trials = append(probe.trials, one)
	}
	return probe, err
}

func (p levelProbe) cases() (cases []scenario.Case) {
	for _, one := range p.trials {
		cases = append(cases, one.Case)
	}
	return cases
}

func (p levelProbe) read(cluster census.Cluster, tried []result.Result) (levels, error) {
	met := levels{}
	for _, namespace := range cluster.Namespaces {
		met[namespace.Namespace()] = admission.LevelRestricted
	}
	for i, level := range strictLevels() {
		outcome, answers := p.trials[i].read(tried[i])
		if answers == nil {
			return nil, fmt.Errorf("finding the namespaces that meet %s: %s", level, outcome.Reason)
		}
		for index, pod := range cluster.Pods {
			switch state := answers[p.distinct[index]].State; {
			case state == result.Stuck:
				delete(met, pod.Namespace)
			case state == result.Blocked && met[pod.Namespace] != "" && !level.IsStricterThan(met[pod.Namespace]):
				met[pod.Namespace] = below(level)
			}
		}
	}
	return met, nil
}

func below(level admission.Level) admission.Level {
	if level == admission.LevelRestricted {
		return admission.LevelBaseline
	}
	return admission.LevelPrivileged
}

// namespaceOf takes the ID of an object in a namespace.
func namespaceOf(id string) string {
	namespace, _, _ := strings.Cut(id, "/")
	return namespace
}
