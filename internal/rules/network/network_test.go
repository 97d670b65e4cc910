package network

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

func TestAViolationGivesBackItsConnectionAndTheNarrowestPolicy(t *testing.T) {
	g := NewWithT(t)
	client := End{Name: "team/Deployment/client", Selector: "app.kubernetes.io/part-of=shop,app=client"}
	in := Drop{Direction: "Ingress", From: client, To: End{Name: "default/Deployment/web", Selector: "app=web"}, Protocol: "TCP", Port: 8080}
	out := Drop{Direction: "Egress", From: client, To: End{Name: "192.0.2.7"}, Protocol: "UDP", Port: 53}
	g.Expect(DropsOf(violation.Violation{Message: in.By("a").Message + "\n" + out.By("a").Message})).To(Equal([]Drop{in, out}))

	g.Expect(in.Opening().Namespace).To(Equal("default"))
	g.Expect(yaml.Marshal(in.Opening().Spec)).To(MatchYAML(`{podSelector: {matchLabels: {app: web}}, policyTypes: [Ingress], ingress: [{
		ports: [{protocol: TCP, port: 8080}],
		from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: team}}, podSelector: {matchLabels: {app: client, app.kubernetes.io/part-of: shop}}}]}]}`))
	g.Expect(out.Opening().Namespace).To(Equal("team"))
	g.Expect(out.Opening().Spec.Egress[0].To).To(ConsistOf(HaveField("IPBlock.CIDR", "192.0.2.7/32")))
}

func TestOnlyAPolicyThatSelectsThePodInThatDirectionIsolatesIt(t *testing.T) {
	policy := func(namespace, name string, direction networkingv1.PolicyType, selects labels.Set) networkingv1.NetworkPolicy {
		return networkingv1.NetworkPolicy{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			Spec:       networkingv1.NetworkPolicySpec{PodSelector: metav1.LabelSelector{MatchLabels: selects}, PolicyTypes: []networkingv1.PolicyType{direction}},
		}
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Labels: labels.Set{"app": "web"}}}
	NewWithT(t).Expect(Isolating([]networkingv1.NetworkPolicy{
		policy("a", "all", "Ingress", nil), policy("a", "web", "Ingress", pod.Labels), policy("a", "other", "Ingress", labels.Set{"app": "db"}),
		policy("a", "outward", "Egress", nil), policy("b", "elsewhere", "Ingress", nil),
	}, pod, "Ingress")).To(HaveExactElements(HaveField("Name", "all"), HaveField("Name", "web")))
}

func TestAnOpeningIsolatesNoPodThatWasOpen(t *testing.T) {
	g := NewWithT(t)
	isolating := func(selectors ...string) (policies []networkingv1.NetworkPolicy) {
		for _, selector := range selectors {
			policies = append(policies, networkingv1.NetworkPolicy{Spec: networkingv1.NetworkPolicySpec{PodSelector: End{Selector: selector}.podSelector()}})
		}
		return policies
	}
	api := End{Name: "shop/Deployment/api", Selector: "app=shop"}
	g.Expect(api.Within(isolating("role=api", ""))).To(Equal(api), "every pod is isolated already")
	g.Expect(api.Within(isolating("app=shop"))).To(Equal(api))

	narrowed := api.Within(isolating("role notin (frontend,batch),!legacy,tier=back"))
	drop := Drop{Direction: "Ingress", From: End{Name: "team/Pod/client", Selector: "zone in (a,b)"}, To: narrowed, Protocol: "TCP", Port: 80}
	g.Expect(DropsOf(drop.By("a"))).To(ConsistOf(drop))
	g.Expect(yaml.Marshal(drop.Opening().Spec.PodSelector)).To(MatchYAML(`{matchLabels: {app: shop, tier: back}, matchExpressions: [
		{key: legacy, operator: DoesNotExist}, {key: role, operator: NotIn, values: [batch, frontend]}]}`))
}
