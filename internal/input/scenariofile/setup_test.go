package scenariofile

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/setup"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestACaseMergesItsNodeOverTheScenarios(t *testing.T) {
	g := NewWithT(t)
	dir := testenv.WriteFiles(t, map[string]string{"m.cil": "\ufeff(type a_t)\r\n", "raw": "\x00\r\n", "pod.yaml": `
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: a, image: a}, {name: b, image: b}]}}`, "s.yaml": `
apiVersion: gauntlet/v1
kind: Scenario
name: demo
cluster:
  profile: selinux
  node:
    umask: 077
    users: {etcd: 976, gone: 1}
    files: {/a/b: {from: raw, mode: 0600}, /a/: {label: cert_t, owner: etcd}}
    selinux: {modules: m.cil, booleans: {b: on}}
    staticPods: [{manifest: pod.yaml, patches: [{object: Pod/p, with: {spec: {containers: [{name: b, image: other}]}}}]}]
cases:
  - name: one
    cluster: {node: {users: {gone: null}, files: {/a/: {label: etc_t}}, selinux: {mode: permissive}}}
    expect: {state: ready}
`})
	scenarios, err := Load(filepath.Join(dir, "s.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	cases, err := Resolve(scenarios, Overrides{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cases[0].Setup).To(Equal(setup.Nodes{
		Users: []setup.User{{Name: "etcd", ID: 976}}, Umask: new(fs.FileMode(0o077)),
		Files:    []setup.File{{Path: "/a/", Content: []byte{}, Owner: "etcd", Label: "etc_t"}, {Path: "/a/b", Content: []byte("\x00\r\n"), Mode: "0600"}},
		Modules:  []profile.PolicyModule{{File: filepath.Join(dir, "m.cil"), Content: []byte("(type a_t)\n")}},
		Booleans: map[string]bool{"b": true}, Permissive: true,
	}))
	static := cases[0].Steps[0].Deploy[0]
	g.Expect(static).To(And(HaveField("Static", true), HaveField("ID()", "kube-system/Pod/p")))
	g.Expect(static.Body.MarshalJSON()).To(ContainSubstring(`[{"image":"a","name":"a"},{"image":"other","name":"b"}]`))
}

func TestFaultsInANodesSetUp(t *testing.T) {
	for node, want := range map[string]string{
		"{umask: 999}":                               `"999" is not a umask`,
		"{users: [etcd]}":                            "users must be a mapping",
		"{users: {etcd: {uid: 1}}}":                  "a user has just its number",
		"{users: {'a:b': 1}}":                        "is not a user's name",
		"{files: {etc/a: {}}}":                       "is not a whole path",
		"{files: {/etc/../proc/a: {}}}":              "is not a whole path",
		"{files: {/proc/sys/kernel/panic: {}}}":      "/proc belongs to the kernel",
		"{files: {/a/: {content: b}}}":               "is a folder",
		"{files: {/a: {content: b, from: a.yaml}}}":  "only one of",
		"{files: {/a: {from: absent}}}":              "cannot read",
		"{files: {/a: {mode: rw}}}":                  "is not a mode",
		"{files: {/a: {lable: b}}}":                  `did you mean "label"?`,
		"{files: {/a: {label: cert_t}}}":             "add selinux to cluster.profile",
		"{selinux: {mode: disabled}}":                `unknown mode "disabled"`,
		"{selinux: {booleans: {../enforce: false}}}": "is not a boolean's name",
		"{selinux: {modules: [a.te]}}":               "name a .cil or a .pp file",
		"{staticPods: [{component: rancher-agent}]}": "a static pod must be a Pod",
		"{staticPods: [{manifest: a.yaml, patches: [{object: Pod/b, with: {a: b}}]}]}":                        "has 0 objects named Pod/b",
		"{staticPods: [{manifest: a.yaml, patches: [{object: Pod/a, with: [{op: remove, path: /absent}]}]}]}": "does not fit Pod/a",
	} {
		_, err := load(t, strings.Replace(valid, "deploy:", "  node: "+node+"\ndeploy:", 1), Overrides{})
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("s.yaml:7"), ContainSubstring(want))), node)
	}
}

func TestTwoModulesOfOneNameAreRefused(t *testing.T) {
	g := NewWithT(t)
	g.Expect(setup.CheckModuleNames([]profile.PolicyModule{{File: "app.base.cil"}, {File: "app.deny.cil"}})).To(Succeed())
	g.Expect(setup.CheckModuleNames([]profile.PolicyModule{{File: "a/app.cil"}, {File: "b/app.pp.bz2"}})).To(MatchError(ContainSubstring("both the module app")))
}

func TestKeysThatOnlyADenialHas(t *testing.T) {
	for entry, want := range map[string]string{
		"{source: psa, rule: privileged, enforced: true}":              "only a denial that SELinux has logged",
		"{source: selinux, rule: 'a:b:c:d', enforced: maybe}":          "true or false",
		"{source: selinux, rule: 'a:b:c:d', diagnosis: selinux}":       "only a silent-denial",
		"{source: selinux, rule: silent-denial, diagnosis: filemodes}": `did you mean "file-modes"?`,
	} {
		_, err := load(t, valid+"        - "+entry, Overrides{})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), entry)
	}
}
