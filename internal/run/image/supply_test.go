package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// recordingNode keeps the archives that it is given. What containerd makes of them is tested on a real node.
type recordingNode struct {
	dir string
	// archives has the file that each image came in.
	archives       map[string]string
	imports, pulls int
	hasRegistry    bool
}

func newNode(t *testing.T) *recordingNode {
	return &recordingNode{dir: t.TempDir(), archives: map[string]string{}}
}

func (n *recordingNode) Name() string { return "node" }

func (*recordingNode) RestartRuntime(context.Context, fs.FileMode) error {
	return errors.ErrUnsupported
}

func (n *recordingNode) Exec(ctx context.Context, input io.Reader, command ...string) ([]byte, error) {
	if command[0] != "ctr" {
		return []byte("x86_64\n"), ctx.Err()
	}
	switch command[4] {
	case "import":
		return nil, errors.Join(ctx.Err(), n.keep(input))
	case "pull":
		if n.pulls++; !n.hasRegistry {
			return nil, errors.New("no such host")
		}
		return nil, nil
	default:
		var listing []byte
		for image := range n.archives {
			listing = fmt.Appendln(listing, image)
		}
		return listing, nil
	}
}

func (n *recordingNode) keep(input io.Reader) error {
	n.imports++
	file := filepath.Join(n.dir, fmt.Sprint(n.imports))
	content, err := io.ReadAll(input)
	if err := errors.Join(err, os.WriteFile(file, content, 0o600)); err != nil {
		return err
	}
	read, err := readArchive(file)
	for image := range read.images {
		n.archives[image.String()] = file
	}
	return err
}

func (n *recordingNode) userOf(t *testing.T, reference string) string {
	t.Helper()
	image, err := tarball.ImageFromPath(n.archives[reference], nil)
	check(t, err)
	config, err := image.ConfigFile()
	check(t, err)
	return config.Config.User
}

func objectsOf(t *testing.T, text string) []manifest.Object {
	t.Helper()
	objects, err := manifest.Read("test.yaml", []byte(text))
	check(t, err)
	return objects
}

func podOf(t *testing.T, images ...string) []manifest.Object {
	t.Helper()
	var containers []string
	for i, image := range images {
		containers = append(containers, fmt.Sprintf("{name: c%d, image: %q}", i, image))
	}
	return objectsOf(t, "apiVersion: v1\nkind: Pod\nmetadata: {name: p, namespace: app}\nspec: {containers: ["+strings.Join(containers, ",")+"]}")
}

func supply(t *testing.T, supplier *Supplier, objects []manifest.Object, standIns map[string]string) Supplied {
	t.Helper()
	supplied, err := supplier.Supply(t.Context(), objects, standIns)
	check(t, err)
	return supplied
}

func TestArchivesAreLoadedOnceOnEveryNode(t *testing.T) {
	g := NewWithT(t)
	first := newNode(t)
	second := newNode(t)
	pinned := randomImage(t)
	second.archives["docker.io/library/present:latest"] = ""
	dir := testenv.WriteFiles(t, map[string]string{
		"a.tar": dockerArchive(t, map[string]v1.Image{"docker.io/library/app:latest": randomImage(t), "operand:1": randomImage(t)}),
		"b.tgz": gzipped(t, ociArchive(t, map[string]v1.Image{"example.com/pinned:1": pinned})),
	})
	supplier := NewSupplier([]cluster.Node{first, second}, Options{Dir: dir, Offline: true})
	byDigest := "example.com/pinned@" + digestOf(t, pinned)
	images := []string{"app", byDigest, "absent:1", "absent:1", "present", "Not An Image"}
	objects := podOf(t, images...)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := supplier.Supply(cancelled, objects, nil)
	g.Expect(err).To(MatchError(context.Canceled))

	all := make([]Supplied, 4)
	faults := make([]error, 4)
	var cases sync.WaitGroup
	for i := range all {
		cases.Go(func() { all[i], faults[i] = supplier.Supply(t.Context(), objects, nil) })
	}
	cases.Wait()
	check(t, errors.Join(faults...))
	for _, supplied := range all {
		g.Expect(supplied.Images).To(Equal([]result.Image{
			{Reference: "app", Source: "a.tar", PullPolicyChanged: []string{"app/Pod/p/c0"}},
			{Reference: byDigest, Source: "b.tgz"},
			{Reference: "present", Source: "node", PullPolicyChanged: []string{"app/Pod/p/c4"}},
		}))
		g.Expect(supplied.Lacking).To(Equal([]string{"absent:1"}))
		g.Expect(supplied.Modelled).To(BeEmpty())
		g.Expect(containersOf(supplied.Objects[0])[0].text("imagePullPolicy")).To(Equal("IfNotPresent"))
	}
	g.Expect(objects).To(Equal(podOf(t, images...)), "the caller's objects are left alone")
	g.Expect([]int{first.imports, second.imports}).To(HaveEach(2))
	g.Expect(first.archives).To(HaveKey("docker.io/library/operand:1"))
}

func TestToolboxHasItsTagAsUser(t *testing.T) {
	g := NewWithT(t)
	node := newNode(t)
	supplier := NewSupplier([]cluster.Node{node}, Options{Offline: true})
	supplied := supply(t, supplier, podOf(t, Toolbox("root"), Toolbox("nobody"), Toolbox("1000")), nil)
	g.Expect(supplied.Images).To(And(HaveLen(3), HaveEach(HaveField("Source", "toolbox"))))
	g.Expect(append(supplied.Modelled, supplied.Lacking...)).To(BeEmpty())
	for tag, user := range map[string]string{"root": "", "nobody": "nobody", "1000": "1000"} {
		g.Expect(node.userOf(t, Toolbox(tag))).To(Equal(user))
	}
	_, err := supplier.Supply(t.Context(), podOf(t, "gauntlet.invalid/toolbox"), nil)
	g.Expect(err).To(MatchError(ContainSubstring("app/Pod/p/c0: the toolbox's tag is its USER")))
}

func TestStandInChangesOnlyWhatNeedsTheProgram(t *testing.T) {
	g := NewWithT(t)
	const workloads = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: d, namespace: app}
spec: {template: {spec: {
  initContainers: [{name: init, EXITS}, {name: sidecar, restartPolicy: Always, STAYS}],
  containers: [{name: main, STAYS, securityContext: {runAsNonRoot: true}, readinessProbe: {periodSeconds: 3, HANDLER},
    lifecycle: {postStart: {HANDLER}}, livenessProbe: {tcpSocket: {host: 192.0.2.1, port: 1}}}]}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: c, namespace: app}
spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: job, EXITS}]}}}}}`
	program := "image: team/agent, command: [/agent], args: [--serve]"
	objects := objectsOf(t, strings.NewReplacer("EXITS", program, "STAYS", program, "HANDLER", "httpGet: {port: 80}").Replace(workloads))
	node := newNode(t)
	supplier := NewSupplier([]cluster.Node{node}, Options{})
	asked := map[string]string{"docker.io/team/agent:latest": "agent:staff"}

	supplied := supply(t, supplier, objects, asked)
	own := containersOf(supplied.Objects[0])[0].text("image")
	g.Expect(own).To(HavePrefix("gauntlet.invalid/stand-in/agent:"))
	g.Expect(node.userOf(t, own)).To(Equal("agent:staff"))
	replaced := "image: '" + own + "', imagePullPolicy: IfNotPresent, command: "
	g.Expect(supplied.Objects).To(Equal(objectsOf(t, strings.NewReplacer(
		"EXITS", replaced+"[/usr/bin/true]", "STAYS", replaced+"[/usr/bin/stay-up]", "HANDLER", "exec: {command: [/usr/bin/true]}",
	).Replace(workloads))))
	g.Expect(supplied.Modelled).To(Equal([]string{"stand-in-image:team/agent"}))
	g.Expect(supplied.Images).To(ConsistOf(And(HaveField("Reference", "team/agent"), HaveField("Source", "stand-in"))))

	again := supply(t, supplier, supplied.Objects, asked)
	g.Expect(again.Objects).To(Equal(supplied.Objects))
	g.Expect(again.Modelled).To(Equal(supplied.Modelled))

	later := supply(t, supplier, objects, nil)
	g.Expect(later).To(Equal(Supplied{Objects: objects}), "a case that asks for no stand-in gets none")
	g.Expect(node.archives).To(HaveLen(1))

	_, err := NewSupplier([]cluster.Node{node}, Options{}).Supply(t.Context(), supplied.Objects, nil)
	g.Expect(err).To(MatchError(ContainSubstring("a stand-in of another run")))
}

func TestStandInsOnRequestReplaceOnlyWhatCannotBeHad(t *testing.T) {
	const agent = "rancher/fleet-agent:v0.10.2"
	for name, c := range map[string]struct {
		options             Options
		onNode, hasRegistry bool
		modelled, lacking   []string
		pulls               int
	}{
		"offline":               {options: Options{StandIns: true, Offline: true}, modelled: []string{"stand-in-image:" + agent}, lacking: []string{"other:1"}},
		"offline, not asked":    {options: Options{Offline: true}, lacking: []string{"other:1", agent}},
		"offline, on the node":  {options: Options{StandIns: true, Offline: true}, onNode: true, lacking: []string{"other:1"}},
		"online, pull fails":    {options: Options{StandIns: true}, modelled: []string{"stand-in-image:" + agent}, pulls: 1},
		"online, pull succeeds": {options: Options{StandIns: true}, hasRegistry: true, pulls: 1},
		"online, not asked":     {},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			node := newNode(t)
			node.hasRegistry = c.hasRegistry
			if c.onNode {
				node.archives["docker.io/"+agent] = ""
			}
			supplier := NewSupplier([]cluster.Node{node}, c.options)
			for range 2 {
				supplied := supply(t, supplier, podOf(t, agent, "other:1"), nil)
				g.Expect(supplied.Modelled).To(Equal(c.modelled))
				g.Expect(supplied.Lacking).To(Equal(c.lacking))
			}
			g.Expect(node.pulls).To(Equal(c.pulls))
		})
	}
}

func TestMalformedStandInsAreRefused(t *testing.T) {
	for fault, standIns := range map[string]map[string]string{
		"is not an image reference": {"Not An Image": "1000"},
		"is not an image's USER":    {"app": ""},
		"has two stand-ins":         {"app": "1000", "app:latest": "root"},
	} {
		_, err := NewSupplier(nil, Options{}).Supply(t.Context(), nil, standIns)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(fault)))
	}
}
