package cli

import (
	"errors"
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestAKeptClusterServesOneCleanRunAfterAnother(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"web.yaml":  deployment("web", ""),
		"edit.yaml": compliant("web") + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {changed: by-a-case}}}",
	})
	record, _ := w.keep(t, "up", "--kubernetes", "1.30")
	check := func(arguments ...string) finished {
		output, err := w.command(append([]string{"check", "--cluster", record.Name, "--kubernetes", "1.30"}, arguments...)...).CombinedOutput()
		if exit, failed := errors.AsType[*exec.ExitError](err); failed {
			return finished{Status: exit.ExitCode(), Stdout: string(output)}
		}
		return finished{Stdout: string(output)}
	}
	for range 2 {
		w.Expect(check("web.yaml", "-n", "app", "--fix")).To(And(ends(1, "admitted on local"), Not(ends(1, "starting the control plane"))))
		w.Expect(w.results()).To(ConsistOf(And(HaveField("Violations", HaveLen(4)), HaveField("Controls", Not(BeEmpty())))))
		w.Expect(w.connect(record).CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=app"})).To(HaveField("Items", BeEmpty()))
	}
	w.Expect(check("web.yaml", "--profile", "baseline")).To(ends(2, "is for another cluster"))

	label := func(labels string) {
		patch := []byte(`{"metadata": {"labels": ` + labels + "}}")
		w.Expect(w.connect(record).CoreV1().Namespaces().Patch(t.Context(), "default", types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "kubectl-label"})).
			Error().NotTo(HaveOccurred())
	}
	label(`{"pod-security.kubernetes.io/enforce": "privileged"}`)
	w.Expect(check("web.yaml")).To(ends(3, "kubectl-label has changed namespaces/default"))
	label(`{"pod-security.kubernetes.io/enforce": null}`)
	w.Expect(check("edit.yaml")).To(ends(0, "1 passed"))
	w.Expect(check("web.yaml")).To(ends(3, "namespaces/default was deleted or changed"))
	w.Expect(w.run("down")).To(HaveField("Status", 0))
}

func TestWhatIsDeletedFromAKeptClusterIsNoticed(t *testing.T) {
	w := newWorkplace(t, map[string]string{"web.yaml": compliant("web")})
	record, _ := w.keep(t, "up")
	check := func() string {
		output, _ := w.command("check", "--cluster", record.Name, "web.yaml").CombinedOutput()
		return string(output)
	}
	w.Expect(check()).To(ContainSubstring("1 passed"))
	w.Expect(w.connect(record).RbacV1().ClusterRoleBindings().Delete(t.Context(), "system:basic-user", metav1.DeleteOptions{})).To(Succeed())
	w.Expect(check()).To(ContainSubstring("clusterrolebindings/system:basic-user was deleted or changed"))
	w.Expect(w.run("down")).To(HaveField("Status", 0))
}
