package host

import (
	"context"
	cryptorand "crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	reviewv1 "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/pki"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

// relayName sorts last, so that the API server calls the relay after all other mutating webhooks.
const relayName = "zzzz.relay.gauntlet.invalid"

// relay lets gauntlet hear every engine. The API server reports the denial of only one webhook, and calls none once Pod Security or one of
// its own policies has refused. But it does call every mutating webhook first. So each validating webhook of an engine gets a mutating twin
// that matches the same requests. The twin changes and refuses nothing. It hands a tagged dry run to the engine, and keeps the answer.
type relay struct {
	server    *http.Server
	url       string
	authority []byte

	mutex sync.Mutex
	// mirrored are the engines' webhooks as of the last call of mirror. targets has them by the last element of their twin's address.
	mirrored []admissionv1.ValidatingWebhook
	targets  map[string]target
	// last is that element for one more twin, which matches everything and comes after the others.
	last     string
	policies []manifest.Object
	// hearings are by their tag.
	hearings map[string]*hearing
}

type target struct {
	engine  product.Hosted
	webhook string
	url     *url.URL
	client  *http.Client
}

func newRelay(ctx context.Context) (*relay, error) {
	r := &relay{hearings: map[string]*hearing{}}
	served, err := pki.ServeOnLoopback(ctx, "relay", r)
	r.server = served.Server
	r.url = "https://" + served.Address + "/"
	r.authority = served.Authority
	return r, err
}

// mirror gives each of the engines' validating webhooks a twin, unless they are as before.
func (r *relay) mirror(ctx context.Context, cluster *kube.Client, engines []product.Hosted, policies []manifest.Object) error {
	list, err := cluster.Typed.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var webhooks []admissionv1.ValidatingWebhook
	var twins []admissionv1.MutatingWebhook
	targets := map[string]target{}
	for _, configuration := range list.Items {
		for _, webhook := range configuration.Webhooks {
			index := slices.IndexFunc(engines, func(engine product.Hosted) bool { return engine.Serves(webhook.Name) })
			if index < 0 || webhook.ClientConfig.URL == nil {
				continue
			}
			key := strings.ToLower(cryptorand.Text())
			if targets[key], err = newTarget(engines[index], webhook); err != nil {
				return err
			}
			webhooks = append(webhooks, webhook)
			twins = append(twins, r.twinOf(webhook, key))
		}
	}
	r.mutex.Lock()
	r.policies = policies
	if r.last != "" && equality.Semantic.DeepEqual(webhooks, r.mirrored) {
		r.mutex.Unlock()
		return nil
	}
	last := strings.ToLower(cryptorand.Text())
	r.mirrored = webhooks
	r.targets = targets
	r.last = last
	r.mutex.Unlock()

	everything := admissionv1.ValidatingWebhook{Rules: []admissionv1.RuleWithOperations{{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
		Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*"}},
	}}}
	return replaceTwins(ctx, cluster, append(twins, r.twinOf(everything, last)))
}

func newTarget(engine product.Hosted, webhook admissionv1.ValidatingWebhook) (target, error) {
	address, addressErr := url.Parse(*webhook.ClientConfig.URL)
	client, err := pki.Client(webhook.ClientConfig.CABundle)
	return target{engine: engine, webhook: webhook.Name, url: address, client: client}, errors.Join(err, addressErr)
}

func (r *relay) twinOf(webhook admissionv1.ValidatingWebhook, key string) admissionv1.MutatingWebhook {
	const longestCallSeconds = 30

	return admissionv1.MutatingWebhook{
		Name: key + "." + relayName, ClientConfig: admissionv1.WebhookClientConfig{URL: new(r.url + key), CABundle: r.authority},
		Rules: webhook.Rules, MatchPolicy: webhook.MatchPolicy, MatchConditions: webhook.MatchConditions,
		NamespaceSelector: webhook.NamespaceSelector, ObjectSelector: webhook.ObjectSelector,
		FailurePolicy: new(admissionv1.Fail), SideEffects: new(admissionv1.SideEffectClassNone), TimeoutSeconds: new(int32(longestCallSeconds)),
		AdmissionReviewVersions: []string{"v1"}, ReinvocationPolicy: new(admissionv1.IfNeededReinvocationPolicy),
	}
}

func replaceTwins(ctx context.Context, cluster *kube.Client, twins []admissionv1.MutatingWebhook) error {
	configurations := cluster.Typed.AdmissionregistrationV1().MutatingWebhookConfigurations()
	if err := configurations.Delete(ctx, relayName, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil || len(twins) == 0 {
		return client.IgnoreNotFound(err)
	}
	_, err := configurations.Create(ctx, &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: relayName}, Webhooks: twins}, metav1.CreateOptions{})
	return err
}

func (r *relay) withdraw(ctx context.Context, cluster *kube.Client) error {
	return replaceTwins(ctx, cluster, nil)
}

// ServeHTTP allows every request.
func (r *relay) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	var review reviewv1.AdmissionReview
	if err := json.NewDecoder(in.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(out, "this is no AdmissionReview", http.StatusBadRequest)
		return
	}
	r.record(in.Context(), path.Base(in.URL.Path), review)
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(reviewv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &reviewv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}})
}
