package host

import (
	"bytes"
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	reviewv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/webhook"
)

// Heard is what the engines said of one object.
type Heard struct {
	// IsComplete is false if the request was refused before it got to the engines, as SCCs do.
	IsComplete           bool
	Violations, Warnings []violation.Violation
	// Texts are the warnings as the engines worded them.
	Texts []string

	// object is the object in JSON, after all mutations.
	object string
}

func (h Heard) mentions(name string) bool {
	return strings.Contains(h.object, name) || slices.ContainsFunc(h.Violations, func(one violation.Violation) bool { return strings.HasPrefix(one.Rule, name) })
}

// Hear calls send, which is to send one object as a dry run, and returns the answers of all engines. A refusal is no error.
func (h *Host) Hear(ctx context.Context, send func(context.Context) error) (Heard, error) {
	if h.relay == nil {
		return Heard{}, nil
	}
	heard, err := h.relay.hear(ctx, send)
	if kube.IsRefusal(err) && !strings.Contains(err.Error(), relayName) {
		err = nil
	}
	return heard, err
}

// hearing collects the answers to one tagged request. If the API server calls a twin again, the later answer counts.
type hearing struct {
	object  string
	answers map[string]answer
}

type answer struct {
	Heard
	fault error
}

func (r *relay) hear(ctx context.Context, send func(context.Context) error) (Heard, error) {
	tag := "gauntlet-" + cryptorand.Text()
	open := &hearing{answers: map[string]answer{}}
	r.mutex.Lock()
	r.hearings[tag] = open
	r.mutex.Unlock()

	err := send(kube.TagDryRuns(ctx, tag))

	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.hearings, tag)
	heard := Heard{IsComplete: open.object != "", object: open.object}
	for _, webhook := range slices.Sorted(maps.Keys(open.answers)) {
		one := open.answers[webhook]
		if one.fault != nil {
			return Heard{}, fmt.Errorf("asking %s: %w", webhook, one.fault)
		}
		heard.Violations = append(heard.Violations, one.Violations...)
		heard.Warnings = append(heard.Warnings, one.Warnings...)
		heard.Texts = append(heard.Texts, one.Texts...)
	}
	return heard, err
}

// record hands a tagged request to the engine for which the API server has called a twin.
func (r *relay) record(ctx context.Context, key string, review reviewv1.AdmissionReview) {
	var options metav1.CreateOptions
	_ = json.Unmarshal(review.Request.Options.Raw, &options) // a request with no options has no tag

	r.mutex.Lock()
	open := r.hearings[options.FieldManager]
	to, isKnown := r.targets[key]
	policies := r.policies
	if open != nil && key == r.last {
		open.object = string(review.Request.Object.Raw)
	}
	r.mutex.Unlock()
	if open == nil || !isKnown {
		return
	}
	var answered answer
	answered.Heard, answered.fault = to.ask(ctx, named(review), policies)

	r.mutex.Lock()
	defer r.mutex.Unlock()
	open.answers[to.webhook] = answered
}

// named gives an object that has only generateName a name, as the server does between mutation and validation.
func named(review reviewv1.AdmissionReview) reviewv1.AdmissionReview {
	var object unstructured.Unstructured
	if object.UnmarshalJSON(review.Request.Object.Raw) != nil || object.GetName() != "" {
		return review
	}
	review.Request.Name = object.GetGenerateName() + "xxxxx"
	object.SetName(review.Request.Name)
	review.Request.Object.Raw, _ = object.MarshalJSON() // it was read from JSON
	return review
}

func (t target) ask(ctx context.Context, review reviewv1.AdmissionReview, policies []manifest.Object) (heard Heard, _ error) {
	response, err := t.post(ctx, t.url.Path, review)
	if err != nil {
		return heard, err
	}
	heard.Texts = response.Warnings
	if !response.Allowed {
		reason := cmp.Or(response.Result, &metav1.Status{}).Message
		if heard.Violations = t.engine.Findings(reason); len(heard.Violations) == 0 {
			heard.Violations = webhook.FromDenial(webhook.Denial(t.webhook, reason))
		}
		for _, other := range t.engine.WarningPaths(t.url.Path, policies) {
			more, err := t.post(ctx, other, review)
			if err != nil {
				return heard, err
			}
			heard.Texts = append(heard.Texts, more.Warnings...)
		}
	}
	// An engine may warn several times of one rule.
	for _, text := range sorted.Set(heard.Texts) {
		for _, warning := range t.engine.Findings(text) {
			if index := slices.IndexFunc(heard.Warnings, func(other violation.Violation) bool { return other.Rule == warning.Rule }); index >= 0 {
				heard.Warnings[index].Message += "\n" + warning.Message
			} else {
				heard.Warnings = append(heard.Warnings, warning)
			}
		}
	}
	return heard, nil
}

func (t target) post(ctx context.Context, path string, review reviewv1.AdmissionReview) (*reviewv1.AdmissionResponse, error) {
	body, err := json.Marshal(review)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+t.url.Host+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := t.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	var answered reviewv1.AdmissionReview
	if err := json.NewDecoder(response.Body).Decode(&answered); err != nil || answered.Response == nil {
		return nil, errors.Join(fmt.Errorf("it answered %s, with no AdmissionReview", response.Status), err)
	}
	return answered.Response, nil
}
