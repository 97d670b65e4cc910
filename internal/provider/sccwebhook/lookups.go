package sccwebhook

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

// rememberedBatches is as many as the cases that may run at once.
const rememberedBatches = 16

// lookups reads from the API server what a pod's admission depends on, and remembers it.
type lookups struct {
	client      *kube.Client
	namespaces  memo[*corev1.Namespace]
	constraints memo[[]scc.Constraints]
	rights      memo[bool]
}

// lookupsFor shares them only within a batch of dry runs. Otherwise they could be those of an earlier case.
func (s *Server) lookupsFor(review *admissionv1.AdmissionRequest) *lookups {
	fresh := &lookups{client: s.client}
	var options metav1.CreateOptions
	if json.Unmarshal(review.Options.Raw, &options) != nil || !strings.HasPrefix(options.FieldManager, kube.BatchPrefix) {
		return fresh
	}
	if known, isKnown := s.batches.Get(options.FieldManager); isKnown {
		fresh, _ = known.(*lookups) // nothing else is added
	}
	s.batches.Add(options.FieldManager, fresh)
	return fresh
}

func (l *lookups) namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	return l.namespaces.get(name, func() (*corev1.Namespace, error) {
		return l.client.Typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	})
}

func (l *lookups) allConstraints(ctx context.Context) ([]scc.Constraints, error) {
	return l.constraints.get("", func() ([]scc.Constraints, error) { return l.client.SCCs(ctx) })
}

func (l *lookups) allowsUse(ctx context.Context, user authenticationv1.UserInfo, namespace, name string) (bool, error) {
	return l.rights.get(fmt.Sprintln(namespace, name, user.Username, user.Groups), func() (bool, error) {
		return l.client.Allows(ctx, user, authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "use", Group: scc.Group, Resource: scc.Resource, Name: name})
	})
}

// memo remembers answers, but not errors. The zero value is ready, and safe for concurrent use.
type memo[T any] struct {
	answers sync.Map
}

func (m *memo[T]) get(key string, ask func() (T, error)) (T, error) {
	known, _ := m.answers.Load(key)
	if answer, isKnown := known.(T); isKnown {
		return answer, nil
	}
	answer, err := ask()
	if err == nil {
		m.answers.Store(key, answer)
	}
	return answer, err
}
