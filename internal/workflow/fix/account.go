package fix

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
)

func accountOf(spec corev1.PodSpec) string {
	return cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")
}

// neighbours returns the workloads of a namespace that have a wanted pod, in this case and in the run's other cases.
func (s *Search) neighbours(namespace string, isWanted func(*corev1.Pod) bool) (ids []string) {
	for _, object := range slices.Concat(s.Case.Objects(), s.Others) {
		if object.Namespace() == namespace && slices.ContainsFunc(podtemplate.Of(object).Pods, isWanted) {
			ids = append(ids, object.ID())
		}
	}
	return sorted.Set(ids)
}

// usersOf counts the workloads that run as a service account.
func (s *Search) usersOf(namespace, account string) int {
	return len(s.neighbours(namespace, func(pod *corev1.Pod) bool { return accountOf(pod.Spec) == account }))
}

// ownAccount returns a service account that only this workload uses. If it has none, the change creates one.
// The account "default" always counts as shared, because pods outside the input may use it.
func (s *Search) ownAccount(w workload) (change result.Change, name string, err error) {
	namespace := namespaceOf(w.id)
	shared := accountOf(w.template.Spec)
	if shared != "default" && s.usersOf(namespace, shared) <= 1 {
		return change, shared, nil
	}
	name = s.freeAccountName(w)
	moved := w.template.DeepCopy()
	moved.Spec.ServiceAccountName = name
	if moved.Spec.DeprecatedServiceAccount != "" {
		moved.Spec.DeprecatedServiceAccount = name
	}
	change.Summary = fmt.Sprintf("give it an account of its own, with the roles that the input binds to %s, and ", shared)
	if change.Patch, err = w.patchTo(*moved); err != nil {
		return change, name, err
	}
	change.Objects, err = s.copyAccount(namespace, shared, name)
	return change, name, err
}

func (s *Search) freeAccountName(w workload) string {
	namespace := namespaceOf(w.id)
	kind := strings.ToLower(w.object.Body.GetKind())
	own := strings.TrimRight(cmp.Or(w.object.Body.GetName(), w.object.Body.GetGenerateName()), "-.")
	for number := 1; ; number++ {
		// With the kind in it, workloads of one name do not come to share the account.
		name := strings.TrimSuffix(fmt.Sprintf("%s-%s-%d", own, kind, number), "-1")
		if s.find(namespace+"/ServiceAccount/"+name).Body == nil && s.usersOf(namespace, name) == 0 {
			return name
		}
	}
}

// copyAccount returns a new service account with the old one's pull secrets and token setting, and copies of its role bindings.
func (s *Search) copyAccount(namespace, from, to string) ([]json.RawMessage, error) {
	account := corev1.ServiceAccount{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}, ObjectMeta: metav1.ObjectMeta{Name: to, Namespace: namespace}}
	if old := s.find(namespace + "/ServiceAccount/" + from); old.Body != nil {
		read, err := manifest.Decode[corev1.ServiceAccount](old)
		if err != nil {
			return nil, err
		}
		account.ImagePullSecrets = read.ImagePullSecrets
		account.AutomountServiceAccountToken = read.AutomountServiceAccountToken
	}
	encoded, err := json.Marshal(account)
	objects := []json.RawMessage{encoded}
	for _, object := range s.Case.Objects() {
		if object.GroupKind().Group != rbacv1.GroupName || !strings.HasSuffix(object.Body.GetKind(), "Binding") {
			continue
		}
		binding, decodeErr := manifest.Decode[rbacv1.RoleBinding](object)
		err = errors.Join(err, decodeErr)
		if slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool {
			return subject.Kind == rbacv1.ServiceAccountKind && subject.Name == from && cmp.Or(subject.Namespace, binding.Namespace) == namespace
		}) {
			copied, bindErr := bind(binding.Kind, metav1.ObjectMeta{Name: binding.Name + "-" + to, Namespace: binding.Namespace}, binding.RoleRef, namespace, to)
			objects = append(objects, copied)
			err = errors.Join(err, bindErr)
		}
	}
	return objects, err
}

func rbacKind(name string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: name}
}

// bind makes a RoleBinding or a ClusterRoleBinding, which have the same fields.
func bind(kind string, meta metav1.ObjectMeta, role rbacv1.RoleRef, namespace, account string) (json.RawMessage, error) {
	return json.Marshal(rbacv1.RoleBinding{
		TypeMeta: rbacKind(kind), ObjectMeta: meta, RoleRef: role,
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: account, Namespace: namespace}},
	})
}
