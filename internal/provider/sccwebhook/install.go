package sccwebhook

import (
	"context"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

//go:embed *.yaml.tmpl
var files embed.FS

func (s *Server) create(ctx context.Context, file string, values any) error {
	template, err := files.ReadFile(file)
	if err != nil {
		return err
	}
	objects, err := manifest.Render(file, string(template), values)
	for i := 0; err == nil && i < len(objects); i++ {
		err = s.client.Objects.Create(ctx, objects[i].Body)
	}
	return err
}

func (s *Server) createObjects(ctx context.Context) error {
	openShift := s.settings.Load().Release
	defaults := scc.Defaults(openShift)
	err := s.create(ctx, "objects.yaml.tmpl", struct {
		Constraints []scc.Constraints
		HasRoles    bool
		Bound       []string
		APIs        []scc.API
	}{defaults, openShift.Major >= 4, scc.BoundToEveryone(openShift), scc.OtherAPIs(openShift)})
	if err == nil {
		err = timeout.Poll(ctx, func(ctx context.Context) error { return s.client.Backdate(ctx, scc.Resource+"."+scc.Group) })
	}
	for i := 0; err == nil && i < len(defaults); i++ {
		// The kind is served a moment after it is defined.
		err = timeout.Poll(ctx, func(ctx context.Context) error { return s.post(ctx, defaults[i], "") })
	}
	if err != nil {
		return err
	}
	return timeout.Poll(ctx, func(ctx context.Context) error { return s.discovers(ctx, scc.OtherAPIs(openShift)) })
}

// discovers returns nil once discovery lists the APIs, so that a chart finds them in its Capabilities.
func (s *Server) discovers(ctx context.Context, apis []scc.API) error {
	_, lists, err := s.client.Typed.Discovery().ServerGroupsAndResourcesWithContext(ctx)
	for _, api := range apis {
		if !slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
			return list.GroupVersion == api.Group+"/v1" && len(list.APIResources) > 0
		}) {
			return errors.Join(fmt.Errorf("the server does not list %s", api.Group), err)
		}
	}
	return nil
}

func (s *Server) post(ctx context.Context, constraints scc.Constraints, dryRun string) error {
	body, err := json.Marshal(constraints)
	if err != nil {
		return err
	}
	// With retries, the client would wait out the server's advice of several seconds.
	request := s.client.Typed.CoreV1().RESTClient().Post().AbsPath(kube.SCCPath).MaxRetries(0).SetHeader("Content-Type", "application/json")
	if dryRun != "" {
		request = request.Param("dryRun", dryRun)
	}
	return request.Body(body).Do(ctx).Error()
}

// register creates the webhook configurations, and returns once the API server calls both the mutating and the validating one.
func (s *Server) register(ctx context.Context) error {
	err := s.create(ctx, "webhooks.yaml.tmpl", struct{ Name, URL, Authority string }{
		scc.Webhook, "https://" + s.Address + "/" + s.secret, base64.StdEncoding.EncodeToString(s.authority),
	})
	if err != nil {
		return err
	}
	probe := metav1.ObjectMeta{GenerateName: kube.ControlPrefix}
	empty := scc.Constraints{TypeMeta: metav1.TypeMeta{APIVersion: scc.Group + "/v1", Kind: scc.Kind}, ObjectMeta: probe}
	return timeout.Poll(ctx, func(ctx context.Context) error {
		namespace, err := s.client.Typed.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: probe}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil || namespace.Annotations[scc.UsersAnnotation] == "" {
			return errors.Join(errors.New("a new namespace gets no ranges"), err)
		}
		if err := s.post(ctx, empty, metav1.DryRunAll); !apierrors.IsInvalid(err) {
			return fmt.Errorf("an empty SCC is not refused as invalid: %w", err)
		}
		return nil
	})
}
