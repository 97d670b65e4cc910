// Package sccwebhook serves the model of OpenShift's admission to a real API server on this machine.
package sccwebhook

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/lru"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/pki"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

// Server is the SCC webhook of one cluster.
type Server struct {
	// Address is on loopback.
	Address string

	settings  atomic.Pointer[profile.OpenShift]
	client    *kube.Client
	server    *http.Server
	authority []byte
	// secret is a part of every path, so that only the API server can ask.
	secret string
	// batches has the lookups of recent batches, by their tag.
	batches *lru.Cache
}

// Listen starts a server that no cluster uses yet.
func Listen(ctx context.Context, settings profile.OpenShift) (*Server, error) {
	s := &Server{secret: rand.Text(), batches: lru.New(rememberedBatches)}
	s.Configure(settings)
	routes := http.NewServeMux()
	routes.Handle("POST /"+s.secret+"/mutate", reviewer(s.mutate))
	routes.Handle("POST /"+s.secret+"/validate", reviewer(s.validate))
	served, err := pki.ServeOnLoopback(ctx, "scc", routes)
	s.server = served.Server
	s.Address = served.Address
	s.authority = served.Authority
	return s, err
}

// Configure changes the namespaces that are exempt.
func (s *Server) Configure(settings profile.OpenShift) {
	s.settings.Store(&settings)
}

// Install creates OpenShift's objects in a cluster, and returns once its API server calls the webhook.
func (s *Server) Install(ctx context.Context, config *rest.Config) (err error) {
	if s.client, err = kube.Connect(ctx, config); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{s.createObjects, s.register, s.annotateExisting} {
		if err := step(ctx); err != nil {
			return fmt.Errorf("installing SCC admission: %w", err)
		}
	}
	return nil
}

// Close stops the server.
func (s *Server) Close() error {
	return s.server.Close()
}

// operation is a part of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// denial is a refusal of the request. Any other error means that the webhook failed to decide.
type denial struct {
	error
	code   int32
	reason metav1.StatusReason
}

func malformed(err error) error {
	if err == nil {
		return nil
	}
	return denial{err, http.StatusUnprocessableEntity, metav1.StatusReasonInvalid}
}

type reviewer func(context.Context, *admissionv1.AdmissionRequest) ([]operation, error)

func (review reviewer) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	var body admissionv1.AdmissionReview
	if err := json.NewDecoder(in.Body).Decode(&body); err != nil || body.Request == nil {
		http.Error(out, "this is no AdmissionReview", http.StatusBadRequest)
		return
	}
	patch, err := review(in.Context(), body.Request)
	response := &admissionv1.AdmissionResponse{UID: body.Request.UID, Allowed: err == nil}
	if denied, ok := errors.AsType[denial](err); ok {
		response.Result = &metav1.Status{Code: denied.code, Reason: denied.reason, Message: denied.Error()}
		err = nil
	} else if err == nil && len(patch) > 0 {
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		response.Patch, err = json.Marshal(patch)
	}
	if err != nil {
		http.Error(out, err.Error(), http.StatusInternalServerError)
		return
	}
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(admissionv1.AdmissionReview{TypeMeta: body.TypeMeta, Response: response})
}

func (s *Server) mutate(ctx context.Context, request *admissionv1.AdmissionRequest) ([]operation, error) {
	switch {
	case request.Resource.Resource == "namespaces":
		return allocate(request)
	case request.Operation == admissionv1.Create:
		return s.admitPod(ctx, request, scc.Creating)
	case request.SubResource != "":
		return s.admitPod(ctx, request, scc.Debugging)
	default:
		return s.admitPod(ctx, request, scc.Updating)
	}
}

func (s *Server) validate(ctx context.Context, request *admissionv1.AdmissionRequest) ([]operation, error) {
	if request.Resource.Resource == scc.Resource {
		_, err := scc.Parse(request.Object.Raw)
		return nil, malformed(err)
	}
	_, err := s.admitPod(ctx, request, scc.Validating)
	return nil, err
}
