package impact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/census"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

const labelsHeader = `# Each namespace enforces the strictest level of Pod Security that all its pods meet.
# Other labels, and annotations that kubectl apply has set, are repeated, since applying the file would otherwise remove them.
#   kubectl apply -f ` + labelsFile + `
`

// labelsDraft labels each namespace with its level. Relaxing it lowers the study's own levels, as a mutating policy can make necessary.
type labelsDraft struct {
	*study
}

// render tries the labels on a cluster that exempts nothing, so that each of them is in force.
func (d *labelsDraft) render() ([]proposedFile, trial, error) {
	cluster, err := podSecurityOnly(d.target, profile.Privileged)
	if err != nil {
		return nil, trial{}, err
	}
	file := bytes.NewBufferString(labelsHeader)
	counts := map[admission.Level]int{}
	var namespaces []manifest.Object
	for _, namespace := range d.cluster.Namespaces {
		level := d.levels[namespace.Namespace()]
		// Applying a Namespace that was not read would remove the labels that it has.
		if !namespace.Exported {
			level = ""
		}
		counts[level]++
		document, err := labelled(namespace, admission.Policy{Level: level, Version: "v" + cluster.Kubernetes.Series()})
		if err == nil {
			namespace, err = withApplied(namespace, document)
		}
		if err != nil {
			return nil, trial{}, fmt.Errorf("labelling %s: %w", namespace.ID(), err)
		}
		file.Write(document)
		namespaces = append(namespaces, namespace)
	}
	summary := fmt.Sprintf("%d restricted, %d baseline, %d privileged", counts[admission.LevelRestricted], counts[admission.LevelBaseline], counts[admission.LevelPrivileged])
	if counts[""] > 0 {
		summary += fmt.Sprintf(", and %d left as they are", counts[""])
	}
	tried, err := d.newTrial(labelsTrial, cluster, namespaces, d.podsOnly())
	return []proposedFile{{name: labelsFile, summary: summary, content: file.Bytes()}}, tried, err
}

// labelled returns a namespace's part of the file. If its level is not known, that is only a comment.
func labelled(namespace manifest.Object, policy admission.Policy) ([]byte, error) {
	name := namespace.Namespace()
	if policy.Level == "" {
		return []byte("# " + name + " is left as it is, since its Namespace was not read, or one of its workloads could not be judged.\n"), nil
	}
	own := namespace.Body.GetLabels()
	delete(own, corev1.LabelMetadataName)
	header := "---\n"
	if today := admission.Level(own[admission.EnforceLabel]); today.IsStricterThan(policy.Level) {
		header += fmt.Sprintf("# This lowers the level. Today it is %s, under which one of its workloads cannot make a pod.\n", today)
	} else if today != "" && today != policy.Level {
		header += fmt.Sprintf("# This raises the level, which today is %s.\n", today)
	}
	written := census.NewObject("v1", "Namespace", "", name)
	written.Body.SetLabels(labels.Merge(own, labels.Set{admission.EnforceLabel: string(policy.Level), admission.EnforceLabel + "-version": policy.Version}))
	if annotations := appliedAnnotations(namespace); len(annotations) > 0 {
		written.Body.SetAnnotations(annotations)
	}
	content, err := yaml.Marshal(written.Body.Object)
	return append([]byte(header), content...), err
}

// appliedAnnotations returns those that an earlier kubectl apply has set.
func appliedAnnotations(namespace manifest.Object) map[string]string {
	annotations := namespace.Body.GetAnnotations()
	var applied metav1.PartialObjectMetadata
	_ = json.Unmarshal([]byte(annotations[corev1.LastAppliedConfigAnnotation]), &applied) // with no such record, kubectl removes nothing
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		_, isApplied := applied.Annotations[key]
		return !isApplied || key == corev1.LastAppliedConfigAnnotation
	})
	return annotations
}

// withApplied returns a namespace with the labels that its part of the file sets. One that the file leaves alone enforces nothing.
func withApplied(namespace manifest.Object, document []byte) (manifest.Object, error) {
	var written metav1.PartialObjectMetadata
	if err := yaml.UnmarshalStrict(document, &written); err != nil {
		return namespace, err
	}
	own := namespace.Body.GetLabels()
	delete(own, admission.EnforceLabel)
	namespace.Body = namespace.Body.DeepCopy()
	namespace.Body.SetLabels(labels.Merge(own, written.Labels))
	return namespace, nil
}

func (d *labelsDraft) relax(namespaces []string) (isRelaxed bool) {
	for _, name := range namespaces {
		if level := d.levels[name]; level.IsStricterThan(admission.LevelPrivileged) {
			d.levels[name] = below(level)
			isRelaxed = true
		}
	}
	return isRelaxed
}
