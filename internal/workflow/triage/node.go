package triage

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/kubelet"
)

// sentence is a fixed message of a kubelet or of RKE2, and how much of it a paste must have.
type sentence struct {
	// printed is the whole message, in which $1 and so on stand for the values. values has a pattern for each.
	printed string
	values  []string
	// A paste may lack the text before from, and may end before any of the cuts.
	from string
	cuts []string
	// variants has pairs of a text and the pattern to match in its place.
	variants []string
}

// cutSysctl is all that is left of a sentence that was cut inside the sysctl's name.
const cutSysctl = kubelet.ForbiddenSysctl + `"$1`

var containerPattern = regexp.MustCompile(`^\(pod:["']?([a-z0-9.-]+)_([a-z0-9-]+)\(([\w-]*)\)["']?,container:([a-z0-9-]+)(\)?)`)

func (p *passage) nodeForms() (forms []form) {
	const sysctl, number, file = `([\w./-]+?)`, `(-?\d+)`, `([\w./-]+)`
	for _, one := range []sentence{
		{printed: kubelet.RootImage, from: "runAs", cuts: []string{" run as"}},
		{printed: kubelet.NamedUser, from: "runAs", cuts: []string{" non-numeric", ", cannot"}, values: []string{`([\w.$-]+)`}},
		{printed: kubelet.RootUser, from: "runAs", cuts: []string{" policy"}},
		{printed: kubelet.UnsafeSysctl, values: []string{sysctl, `(allowlisted|whitelisted)`}},
		{printed: kubelet.HostSysctl, values: []string{sysctl, `(net|ipc)`}},
		{printed: cutSysctl, values: []string{`([a-z0-9_./-]*)`}, variants: []string{`"`, `["']`}},
		{printed: kubelet.NoAppArmor, cuts: []string{" AppArmor is"}},
		{printed: kubelet.NoSeccomp, cuts: []string{": open"}, values: []string{file, file}},
		{printed: kubelet.NoLocalSeccomp, cuts: []string{": open"}, values: []string{file, file}},
		{printed: cis.BadProfile, cuts: []string{" flag"}},
		{printed: cis.OldProfile, cuts: []string{" use"}, values: []string{`([\d.]+)`}},
		{printed: cis.UnprotectedKernel, from: "must", values: []string{`(=cis(?:-[\d.]+)?)?`}},
		{printed: cis.NoEtcdUser, values: []string{`(user|group)`}, variants: []string{"required:", "required:?"}},
		{printed: cis.KernelParameter, cuts: []string{" - "}, values: []string{`([\w.]+)`, `(-?\d*)`, number}},
		// Some versions start this one with a capital.
		{printed: cis.KernelFlag, from: "nvalid", cuts: []string{" expected"}, values: []string{`([\w/.-]+)`, number, number}},
	} {
		pattern := one.pattern()
		anchor, _ := pattern.LiteralPrefix()
		forms = append(forms, form{anchors: []string{anchor}, read: func(at int) (sighting, bool) { return p.readSentence(one, pattern, at) }})
	}
	return forms
}

// pattern matches the sentence in a passage: with no spaces, with any quotes or none, and with dashes that an editor has changed.
func (s sentence) pattern() *regexp.Regexp {
	_, rest, _ := strings.Cut(s.printed, s.from)
	text := regexp.QuoteMeta(s.from + rest)
	for _, cut := range s.cuts {
		text = strings.Replace(text, cut, "(?:"+cut, 1) + ")?"
	}
	pairs := slices.Concat(s.variants, []string{`"`, `["']?`, "--", "-{1,4}", " - ", "-{1,2}", " ", ""})
	for i, value := range s.values {
		pairs = append(pairs, fmt.Sprint(`\$`, i+1), value)
	}
	return regexp.MustCompile(strings.NewReplacer(pairs...).Replace(text))
}

func (p *passage) readSentence(one sentence, pattern *regexp.Regexp, at int) (sighting, bool) {
	ahead := p.ahead(at, lookBack)
	match := pattern.FindStringSubmatchIndex(ahead)
	if match == nil || match[0] > 0 {
		return sighting{}, false
	}
	s := sighting{start: at, end: at + match[1]}
	completed := string(pattern.ExpandString(nil, one.printed, ahead, match))
	// Show only as much of the sentence as the paste has.
	s.Text = completed
	if !strings.HasSuffix(squash(completed), strings.Trim(ahead[max(match[1]-4, 0):match[1]], `"'`)) || one.printed == cutSysctl {
		end := p.endOfText(at, p.isInString(at))
		// Prose may start with the same words and continue differently.
		rest, _, _ := strings.Cut(p.text[s.end:max(min(end, p.next(s.end-1, broken)), s.end)], "...")
		if one.from == "runAs" && !strings.Contains(squash(one.printed), strings.Split(rest, "(")[0]) {
			return s, false
		}
		s.Text = p.restore(at, end, nil)
		s.Cut = one.printed != kubelet.NoAppArmor
	}
	if names := p.containerAt(s.end); names != nil {
		where := fmt.Sprintf(` (pod: "%s_%s(%s)", container: %s)`, names[1], names[2], names[3], names[4])
		s.Pod = names[1]
		s.Namespace = names[2]
		s.Text += where
		completed += where
		s.end += len(names[0])
		s.Cut = s.Cut || names[5] == ""
	}
	s.Cut = s.Cut || p.isCutAt(s.end) || strings.HasPrefix(p.text[s.end:], "(pod")
	return s.parsed(slices.Concat(kubelet.FromMessage(completed), cis.FromNodeCheck(completed)), completed)
}

// containerAt matches containerPattern. If the parenthesis is not closed, the container's name ends with its word, and must not end in dots.
func (p *passage) containerAt(at int) []string {
	names := containerPattern.FindStringSubmatch(p.ahead(at, 2*lookBack))
	if names == nil || names[5] != "" {
		return names
	}
	end := p.next(at+len(names[0])-len(names[4]), spaced|broken)
	names = containerPattern.FindStringSubmatch(p.text[at:end])
	if names == nil || at+len(names[0]) < end || strings.HasPrefix(p.text[end:], "...") {
		return nil
	}
	return names
}
