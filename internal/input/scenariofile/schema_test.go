package scenariofile

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

type schemaNode struct {
	Properties map[string]schemaNode `json:"properties"`
	Enum       []string              `json:"enum"`
	Defs       map[string]schemaNode `json:"$defs"`
}

func texts[S ~string](list []S) []string {
	var converted []string
	for _, item := range list {
		converted = append(converted, string(item))
	}
	return converted
}

func TestSchemaHasTheLoadersKeysAndNames(t *testing.T) {
	g := NewWithT(t)
	var root schemaNode
	g.Expect(json.Unmarshal([]byte(Schema()), &root)).To(Succeed())
	defs := root.Defs
	for source, node := range map[reflect.Type]schemaNode{
		reflect.TypeFor[scenarioSource](): root, reflect.TypeFor[caseSource](): defs["case"],
		reflect.TypeFor[clusterSource](): defs["cluster"], reflect.TypeFor[productSource](): defs["product"],
		reflect.TypeFor[deploySource](): defs["deploy"], reflect.TypeFor[expectSource](): defs["expect"],
		reflect.TypeFor[violationSource](): defs["violation"], reflect.TypeFor[standInSource](): defs["standIn"],
		reflect.TypeFor[stepSource](): defs["step"], reflect.TypeFor[patchSource](): defs["patch"],
		reflect.TypeFor[deleteSource](): defs["delete"], reflect.TypeFor[probeSource](): defs["probe"],
		reflect.TypeFor[httpSource](): defs["http"], reflect.TypeFor[reconfigureSource](): defs["reconfigure"],
		reflect.TypeFor[rke2Source](): defs["rke2"], reflect.TypeFor[conditionSource](): defs["when"],
		reflect.TypeFor[assertionSource](): defs["assertion"], reflect.TypeFor[rollbackSource](): defs["rollback"],
		reflect.TypeFor[nodeSource](): defs["node"], reflect.TypeFor[fileSource](): defs["file"], reflect.TypeFor[selinuxSource](): defs["selinux"],
	} {
		g.Expect(slices.Collect(maps.Keys(node.Properties))).To(ConsistOf(yamlfile.Keys(source)), source.Name())
	}
	g.Expect(defs["profile"].Enum).To(And(ContainElements(texts(profile.Names())), ContainElement("openshift-4.18"), HaveEach(WithTransform(profile.ParseName, Not(BeEmpty())))))
	g.Expect(defs["deploy"].Properties["component"].Enum).To(ConsistOf(product.ComponentNames()))
	g.Expect(defs["expect"].Properties["state"].Enum).To(ConsistOf(texts(expectableStates())))
	g.Expect(defs["violation"].Properties["source"].Enum).To(ConsistOf(texts(rules.Sources())))
	for _, source := range []violation.Source{violation.PSA, violation.PSP, violation.Kubelet, violation.Runtime} {
		g.Expect(defs[string(source)+"Rule"].Enum).To(ConsistOf(rules.RuleIDs(source)))
	}
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	g := NewWithT(t)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema()))
	g.Expect(err).NotTo(HaveOccurred())
	compiler := jsonschema.NewCompiler()
	g.Expect(compiler.AddResource("scenario.json", document)).To(Succeed())
	compiled, err := compiler.Compile("scenario.json")
	g.Expect(err).NotTo(HaveOccurred())
	validate := func(text string) error {
		encoded, err := yaml.YAMLToJSON([]byte(text))
		g.Expect(err).NotTo(HaveOccurred())
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
		g.Expect(err).NotTo(HaveOccurred())
		return compiled.Validate(instance)
	}

	g.Expect(validate(valid)).To(Succeed())
	builtIn, err := filepath.Glob(testenv.Root("scenarios", "*", "scenario.yaml"))
	g.Expect(builtIn, err).NotTo(BeEmpty())
	for _, path := range builtIn {
		text, err := os.ReadFile(path)
		g.Expect(validate(string(text)), err).To(Succeed(), path)
	}
	for _, fault := range slices.Concat(faults(), stepFaults()) {
		if fault.inSchema {
			g.Expect(validate(strings.Replace(valid, fault.old, fault.replacement, 1))).NotTo(Succeed(), fault.want)
		}
	}
}
