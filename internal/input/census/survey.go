package census

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// survey decides which pods stand for each workload. A live pod says more than a template, since it shows what webhooks have done.
type survey struct {
	*Census
	target     profile.Profile
	neighbours neighbours
	// seen has the samples of each workload that has a template, and newest the ReplicaSet or the like that each custom owner made last.
	seen   map[*owner][]sighting
	newest map[objectKey]*owner
	found  []Pod
	gaps   []result.Gap
}

// sighting is a sample, as its workload's.
type sighting struct {
	*sample
	injection injection
	// isCurrent is set if the pod is from the workload's present template, and isTemplateKnown if the input has the one that it is from.
	isCurrent, isTemplateKnown bool
}

func newSurvey(census *Census, target profile.Profile) *survey {
	return &survey{Census: census, target: target, neighbours: newNeighbours(census), seen: map[*owner][]sighting{}, newest: map[objectKey]*owner{}}
}

// pods returns the pods in the order of their workloads, each with a name of its own.
func (s *survey) pods() ([]Pod, []result.Gap) {
	for _, one := range slices.SortedFunc(maps.Values(s.samples), func(a, b *sample) int {
		return cmp.Or(strings.Compare(a.pod.Namespace, b.pod.Namespace), strings.Compare(a.pod.Name, b.pod.Name))
	}) {
		s.place(one)
	}
	owners := slices.SortedFunc(maps.Values(s.owners), func(a, b *owner) int {
		return cmp.Or(a.created.Compare(b.created), strings.Compare(a.key.id(), b.key.id()))
	})
	for _, o := range owners {
		if last := s.newest[o.parent]; isReplicator(o) && (last == nil || last.isIdle || !o.isIdle) {
			s.newest[o.parent] = o
		}
	}
	for _, o := range owners {
		if o.key.isBuiltIn() && s.counts(o) {
			s.addWorkload(o)
		}
	}
	s.addCustomTemplates(owners)
	slices.SortStableFunc(s.found, func(a, b Pod) int {
		return cmp.Or(strings.Compare(a.Workload, b.Workload), strings.Compare(a.Name, b.Name))
	})
	nameApart(s.found)
	return s.found, s.gaps
}

func isReplicator(o *owner) bool {
	return o.key.isBuiltIn() && (o.key.Kind == "ReplicaSet" || o.key.Kind == "ReplicationController")
}

// counts is false for an old revision. An operator keeps those as ReplicaSets with no replicas.
func (s *survey) counts(o *owner) bool {
	isOld := isReplicator(o) && o.isIdle && o.parent.name != "" && s.newest[o.parent] != o
	return !o.isOver && !isOld && (!o.isRevision() || s.owners[o.parent] == nil) || s.isHeld(o)
}

// isHeld reports whether an old ReplicaSet has replicas that no rollout is going to take from it.
func (s *survey) isHeld(o *owner) bool {
	parent := s.owners[o.parent]
	return parent != nil && parent.isHalted && !o.isOver && !o.isIdle && o.checksum != parent.checksum
}

// place gives a sample to its workload. A pod with no template behind it stands for itself.
func (s *survey) place(one *sample) {
	maker := s.owners[one.parent]
	if maker == nil || !maker.key.isBuiltIn() || maker.heldRevision != "" && maker.heldRevision == one.revision {
		if !one.isOver {
			key := cmp.Or(one.parent, objectKey{GroupKind: schema.GroupKind{Kind: "Pod"}, namespace: one.pod.Namespace, name: one.pod.Name})
			top, at := s.top(key, one.at)
			s.found = append(s.found, Pod{Pod: one.pod, Workload: top.id(), At: at})
		}
		return
	}
	seen := sighting{sample: one, injection: injectionOf(one, maker.parts)}
	seen.isTemplateKnown = !maker.mayHaveChanged && (maker.revision == "" || one.revision == "" || maker.revision == one.revision)
	seen.isCurrent = seen.isTemplateKnown
	workload := maker
	if parent := s.owners[maker.parent]; parent != nil && maker.isRevision() && !s.isHeld(maker) {
		workload = parent
		seen.isCurrent = parent.checksum == maker.checksum
	}
	if seen.isTemplateKnown && (!one.isOver || len(seen.injection.names) > 0) {
		s.neighbours.note(seen.injection)
	}
	s.seen[workload] = append(s.seen[workload], seen)
}

// addWorkload takes a workload's current pods if it has any, and otherwise its template with what its other pods were given.
func (s *survey) addWorkload(o *owner) {
	top, at := s.top(o.key, o.at)
	blank := Pod{Workload: top.id(), At: at, Job: o.job}
	sightings := latest(s.seen[o])
	if current := slices.DeleteFunc(slices.Clone(sightings), func(seen sighting) bool { return !seen.isCurrent }); len(current) > 0 {
		sightings = current
	}
	isTemplateAdded := false
	for _, seen := range sightings {
		pod := blank
		switch {
		// What an SCC or a PodSecurityPolicy filled in is lost if the target has none.
		case seen.isCurrent && (!seen.isFilledBySCC || s.target.OpenShift != nil) && (!seen.isFilledByPSP || s.target.PSP != nil):
			pod.Pod = seen.pod
		case seen.isTemplateKnown || len(seen.injection.names) == 0:
			pod.Pod = seen.injection.into(o.templates[0])
			pod.BuiltFrom = o.key.Kind
		default:
			s.addDoubtful(blank, o, seen.injection, "its pod "+seen.pod.Name+" has one from an earlier template or a webhook")
			continue
		}
		isTemplateAdded = true
		pod.Injected = seen.injection.containers()
		s.found = append(s.found, pod)
		s.addLikely(blank, o, s.neighbours.forOlder(seen.injection))
		blank.Job = manifest.Object{}
	}
	if !isTemplateAdded {
		s.addTemplates(blank, o, len(sightings) == 0)
	}
}

// latest leaves out the finished pods, but for the last one where no other is left.
func latest(sightings []sighting) []sighting {
	running := slices.DeleteFunc(slices.Clone(sightings), func(seen sighting) bool { return seen.isOver })
	if len(running) > 0 || len(sightings) == 0 {
		return running
	}
	return []sighting{slices.MaxFunc(sightings, func(a, b sighting) int { return a.created.Compare(b.created) })}
}

func (s *survey) addTemplates(blank Pod, o *owner, isUnseen bool) {
	for _, template := range o.templates {
		pod := blank
		pod.Pod = template
		pod.BuiltFrom = o.key.Kind
		s.found = append(s.found, pod)
	}
	if !isUnseen || len(o.templates) == 0 {
		return
	}
	likely, unknown := s.neighbours.forUnseen(o.templates[0])
	s.addLikely(blank, o, likely)
	if unknown != "" {
		s.addGap(o, "no other pod shows what the webhook "+unknown+" would do to one")
	}
}

func (s *survey) addLikely(blank Pod, o *owner, likely injections) {
	for _, one := range likely {
		s.addDoubtful(blank, o, one, "the pod "+one.from.Namespace+"/"+one.from.Name+" was given one")
	}
}

func (s *survey) addDoubtful(pod Pod, o *owner, one injection, evidence string) {
	pod.Pod = one.into(o.templates[0])
	pod.BuiltFrom = o.key.Kind
	pod.Job = manifest.Object{}
	pod.Doubt = fmt.Sprintf("nothing shows whether its next pod gets the %s, and %s", one, evidence)
	s.found = append(s.found, pod)
}

// addCustomTemplates judges by its template each custom workload that has nothing below it now.
func (s *survey) addCustomTemplates(owners []*owner) {
	hasPods := map[objectKey]bool{}
	for _, o := range owners {
		hasPods[o.parent] = hasPods[o.parent] || o.key.isBuiltIn() && s.counts(o)
	}
	for _, one := range s.samples {
		hasPods[one.parent] = hasPods[one.parent] || !one.isOver
	}
	for _, o := range owners {
		if o.key.isBuiltIn() || o.isOver || hasPods[o.key] {
			continue
		}
		top, at := s.top(o.key, o.at)
		s.addTemplates(Pod{Workload: top.id(), At: at}, o, true)
		for _, reason := range o.unread {
			s.addGap(o, reason)
		}
	}
}

func (s *survey) addGap(o *owner, reason string) {
	top, at := s.top(o.key, o.at)
	s.gaps = append(s.gaps, result.Gap{Object: top.id(), Kind: top.String(), File: at.File, Reason: "it has no pod now, and " + reason, Accept: top.id()})
}

// nameApart numbers the pods that would have the same name, as those of one template do.
func nameApart(pods []Pod) {
	taken := map[string]bool{}
	for i, pod := range pods {
		name := pod.Name
		for number := 2; taken[pod.Namespace+"/"+name]; number++ {
			name = fmt.Sprintf("%s-%d", pod.Name, number)
		}
		taken[pod.Namespace+"/"+name] = true
		if name != pod.Name {
			pods[i].Pod = new(*pod.Pod)
			pods[i].Name = name
		}
	}
}
