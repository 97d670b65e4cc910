package impact

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// admissionDraft is the target's configuration with only the exemptions that are needed.
type admissionDraft struct {
	*study
	exempt []string
}

// newAdmissionDraft starts with the namespaces that are known to need an exemption. If a label may do in its place, the trial decides.
func (s *study) newAdmissionDraft() *admissionDraft {
	exempt := append([]string{metav1.NamespaceSystem}, s.refusedByPodSecurity(s.answers)...)
	isUnlabelled := map[string]bool{}
	for _, namespace := range s.cluster.Namespaces {
		name := namespace.Namespace()
		isUnlabelled[name] = namespace.Body.GetLabels()[admission.EnforceLabel] == ""
		if s.levels[name] == "" {
			exempt = append(exempt, name)
		}
	}
	for i, pod := range s.cluster.Pods {
		isExemptToday := slices.Contains(s.target.Profile.PodSecurity.ExemptNamespaces, pod.Namespace)
		if isExemptToday && isUnlabelled[pod.Namespace] && hasPodSecurity(s.answers[i].exempted) {
			exempt = append(exempt, pod.Namespace)
		}
	}
	return &admissionDraft{study: s, exempt: sorted.Set(exempt, s.target.Request.ExemptNamespaces)}
}

// render tries both files on one cluster: the API server starts with the one, and the controls hold it to what the other says.
func (d *admissionDraft) render() ([]proposedFile, trial, error) {
	var file admission.File
	if given := d.target.Request.AdmissionFile; given != nil {
		file = *given
	}
	file.PodSecurity = *d.target.Profile.PodSecurity
	file.PodSecurity.ExemptNamespaces = d.exempt
	level := string(file.PodSecurity.Enforce.Level)
	rendered, renderErr := file.RenderStable(d.target.Kubernetes)
	rendered = "# For the API server's --admission-control-config-file, or RKE2's pod-security-admission-config-file.\n" + rendered
	template, templateErr := rancher.WriteAdmissionTemplate("gauntlet-"+level, "Enforces "+level+", and exempts only the namespaces that need it.", file.PodSecurity)
	settings, readErr := rancher.ReadAdmissionTemplate(template)
	if err := errors.Join(renderErr, templateErr, readErr); err != nil {
		return nil, trial{}, err
	}
	cluster := d.target.Cluster
	cluster.Profile.AdmissionConfig = rendered
	cluster.Profile.PodSecurity = &settings
	tried, err := d.newTrial(admissionTrial, cluster, d.cluster.Namespaces, d.podsOnly())
	return []proposedFile{
		{name: admissionFile, summary: fmt.Sprintf("enforces %s, and exempts %s", level, strings.Join(d.exempt, ", ")), content: []byte(rendered)},
		{name: rancherFile, summary: "the same, as a template for Rancher", content: template},
	}, tried, err
}

func (d *admissionDraft) relax(namespaces []string) bool {
	before := len(d.exempt)
	d.exempt = sorted.Set(d.exempt, namespaces)
	return len(d.exempt) > before
}
