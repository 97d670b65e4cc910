package product_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

func read(t *testing.T, text string) []manifest.Object {
	objects, err := manifest.Read("policy.yaml", []byte(text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return objects
}

func gatekeeperPair(rego, spec string) string {
	return "{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: K, metadata: {name: c}, spec: {" + spec + "}}\n---\n" +
		"{apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate, metadata: {name: k}, spec: {crd: {spec: {names: {kind: K}}}, targets: [{rego: \"" + rego + "\"}]}}"
}

func kyvernoPolicy(kind, spec string) string {
	group := "policies.kyverno.io"
	if kind == "ClusterPolicy" {
		group = "kyverno.io"
	}
	return "{apiVersion: " + group + "/v1, kind: " + kind + ", metadata: {name: p}, spec: {" + spec + "}}"
}

func TestAPolicyThatCannotRunHereSaysWhy(t *testing.T) {
	for text, why := range map[string]string{
		gatekeeperPair("x := 1", ""):                        "",
		gatekeeperPair(`x\nhttp.send({})`, ""):              "network, for http.send",
		gatekeeperPair("r := external_data({})", ""):        "network, for external_data",
		gatekeeperPair("x := data.inventory.cluster", ""):   "data.inventory",
		strings.Split(gatekeeperPair("", ""), "\n---\n")[0]: "no ConstraintTemplate",
		"{apiVersion: mutations.gatekeeper.sh/v1, kind: Assign, metadata: {name: a}, spec: {parameters: {assign: {externalData: {}}}}}": "network",

		kyvernoPolicy("ClusterPolicy", "rules: [{validate: {message: 'see http://example.com'}, context: [{apiCall: {urlPath: /api}}]}]"): "",
		kyvernoPolicy("ClusterPolicy", "rules: [{context: [{apiCall: {service: {headers: [{key: a}], url: 'https://a'}}}]}]"):             "network, for service",
		kyvernoPolicy("ClusterPolicy", "rules: [{verifyImages: [{}]}]"):                                                                   "network, for verifyImages",
		kyvernoPolicy("ClusterPolicy", "rules: [{generate: {kind: LimitRange}}]"):                                                         "in the background",
		kyvernoPolicy("ValidatingPolicy", `variables: [{expression: "http.Get('https://a')"}]`):                                           "network, for http.Get",
		kyvernoPolicy("ImageValidatingPolicy", ""):                                                                                        "to verify images",
		kyvernoPolicy("ValidatingPolicy", `variables: [{expression: "globalContext.Get('far', '')"}]`) +
			"\n---\n{apiVersion: kyverno.io/v2, kind: GlobalContextEntry, metadata: {name: far}, spec: {apiCall: {service: {url: 'https://a'}}}}": "network",
	} {
		g := NewWithT(t)
		objects := read(t, text)
		if why == "" {
			g.Expect(product.EnginesFor(objects)).To(HaveLen(1), text)
		} else {
			g.Expect(product.WhyUnenforceable(objects[0], objects)).To(ContainSubstring(why), text)
			g.Expect(product.EnginesFor(objects)).To(BeEmpty(), text)
		}
	}
}

func TestAPolicyThatOnlyAuditsWarnsAndRefusesNoMore(t *testing.T) {
	scoped := func(point string) string {
		return "enforcementAction: scoped, scopedEnforcementActions: [{action: deny, enforcementPoints: [{name: " + point + "}]}]"
	}
	for before, after := range map[string]string{
		gatekeeperPair("", "enforcementAction: dryrun"):                                                           "enforcementAction: warn",
		gatekeeperPair("", "enforcementAction: deny"):                                                             "enforcementAction: deny",
		gatekeeperPair("", scoped("audit.gatekeeper.sh")):                                                         "enforcementAction: warn",
		gatekeeperPair("", scoped("vap.k8s.io")):                                                                  "enforcementAction: deny",
		kyvernoPolicy("ValidatingPolicy", "validationActions: [Audit]"):                                           "validationActions: [Warn]",
		kyvernoPolicy("ValidatingPolicy", "validationActions: [Deny, Audit]"):                                     "validationActions: [Deny, Audit]",
		kyvernoPolicy("ValidatingPolicy", "validationActions: [Deny], evaluation: {admission: {enabled: false}}"): "validationActions: [Warn], evaluation: {}",
		kyvernoPolicy("ClusterPolicy", "validationFailureAction: Enforce"):                                        "validationFailureAction: Enforce, emitWarning: true",
		kyvernoPolicy("ClusterPolicy", "admission: false, rules: [{validate: {failureAction: Enforce}}]"):         "emitWarning: true, rules: [{validate: {}}]",
	} {
		policy := read(t, before)[0]
		engine, _ := product.EngineOf(policy).(product.Hosted)
		NewWithT(t).Expect(json.Marshal(engine.Audible(policy).Body.Object["spec"])).To(MatchYAML("{"+after+"}"), before)
		NewWithT(t).Expect(policy).To(Equal(read(t, before)[0]))
	}
}
