package triage

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/kubelet"
)

// sentence is a message of a kubelet or of RKE2 that has a fixed wording.
type sentence struct {
	// anchor is the squashed start of pattern, and printed has its groups as $1 and so on.
	anchor  string
	pattern *regexp.Regexp
	printed string
	parse   func(string) []violation.Violation
}

var (
	rootImagePattern   = regexp.MustCompile(`^runAsNonRootandimagewill(?:runasroot)?`)
	namedUserPattern   = regexp.MustCompile(`^runAsNonRootandimagehas(?:non-numericuser\(([\w.$-]+)\)(?:,cannotverifyuserisnon-root)?)?`)
	rootUserPattern    = regexp.MustCompile(`^runAsUserbreaksnon-root(?:policy)?`)
	sysctlPattern      = regexp.MustCompile(`^forbiddensysctl:["']?([\w./-]+?)["']?not(allowlisted|whitelisted)`)
	hostSysctlPattern  = regexp.MustCompile(`^forbiddensysctl:["']?([\w./-]+?)["']?notallowedwithhost(net|ipc)enabled`)
	cutSysctlPattern   = regexp.MustCompile(`^forbiddensysctl:["']([a-z0-9_./-]*)`)
	appArmorPattern    = regexp.MustCompile(`^CannotenforceAppArmor:(?:AppArmorisnotenabledonthehost)?`)
	badProfilePattern  = regexp.MustCompile(`^invalidvalueprovidedfor-{1,4}profile(?:flag)?`)
	oldProfilePattern  = regexp.MustCompile(`^cis-([\d.]+)profileisdeprecated\.Please(?:use'cis'instead\.)?`)
	unprotectedPattern = regexp.MustCompile(`^mustbetruewhenusing-{1,4}profile(=cis(?:-[\d.]+)?)?`)
	etcdUserPattern    = regexp.MustCompile(`^missingrequired:?(user|group):unknown(?:user|group)etcd`)
	rke2SysctlPattern  = regexp.MustCompile(`^invalidkernelparametervalue([\w.]+)=(-?\d*)(?:-{1,2}expected(-?\d+))?`)
	kernelFlagPattern  = regexp.MustCompile(`^nvalidkernelflag:([\w/.-]+),(?:expectedvalue:(-?\d+),actualvalue:(-?\d+))?`)
	containerPattern   = regexp.MustCompile(`^\(pod:["']?([a-z0-9.-]+)_([a-z0-9-]+)\(([\w-]*)\)["']?,container:([a-z0-9-]+)\)`)
)

func sentences() []sentence {
	kubelet := kubelet.FromMessage
	start := cis.FromNodeCheck
	return []sentence{
		{"runAsNonRootandimagewill", rootImagePattern, "container has runAsNonRoot and image will run as root", kubelet},
		{"runAsNonRootandimagehas", namedUserPattern, "container has runAsNonRoot and image has non-numeric user ($1), cannot verify user is non-root", kubelet},
		{"runAsUserbreaks", rootUserPattern, "container's runAsUser breaks non-root policy", kubelet},
		{"forbiddensysctl:", sysctlPattern, `forbidden sysctl: "$1" not $2`, kubelet},
		{"forbiddensysctl:", hostSysctlPattern, `forbidden sysctl: "$1" not allowed with host $2 enabled`, kubelet},
		{"forbiddensysctl:", cutSysctlPattern, `forbidden sysctl: "$1`, kubelet},
		{"CannotenforceAppArmor:", appArmorPattern, "Cannot enforce AppArmor: AppArmor is not enabled on the host", kubelet},
		{"invalidvalueprovidedfor", badProfilePattern, "invalid value provided for --profile flag", start},
		{"cis-", oldProfilePattern, "cis-$1 profile is deprecated. Please use 'cis' instead.", start},
		{"mustbetruewhenusing", unprotectedPattern, "--protect-kernel-defaults must be true when using --profile$1", start},
		{"missingrequired", etcdUserPattern, "missing required: $1: unknown $1 etcd", start},
		{"invalidkernelparametervalue", rke2SysctlPattern, "invalid kernel parameter value $1=$2 - expected $3", start},
		{"nvalidkernelflag:", kernelFlagPattern, "invalid kernel flag: $1, expected value: $2, actual value: $3", start},
	}
}

func (p *passage) nodeForms() (forms []form) {
	for _, one := range sentences() {
		forms = append(forms, form{anchors: []string{one.anchor}, read: func(at int) (sighting, bool) { return p.readSentence(one, at) }})
	}
	return forms
}

func (p *passage) readSentence(one sentence, at int) (sighting, bool) {
	ahead := p.ahead(at, lookBack)
	match := one.pattern.FindStringSubmatchIndex(ahead)
	if match == nil {
		return sighting{}, false
	}
	s := sighting{start: at, end: at + match[1]}
	completed := string(one.pattern.ExpandString(nil, one.printed, ahead, match))
	// The text is only as much of the sentence as was there.
	s.Text = completed
	if !strings.HasSuffix(squash(completed), strings.Trim(ahead[max(match[1]-4, 0):match[1]], `"'`)) || one.pattern == cutSysctlPattern {
		end := p.endOfText(at, p.isInString(at))
		// Prose starts like a sentence too, and goes on in another way.
		rest, _, _ := strings.Cut(p.text[s.end:max(min(end, p.next(s.end-1, broken)), s.end)], "...")
		if strings.HasPrefix(one.anchor, "runAs") && !strings.Contains(squash(one.printed), strings.Split(rest, "(")[0]) {
			return s, false
		}
		s.Text = p.restore(at, end, nil)
		s.Cut = one.pattern != appArmorPattern
	}
	if names := containerPattern.FindStringSubmatch(p.ahead(s.end, 2*lookBack)); names != nil {
		where := fmt.Sprintf(` (pod: "%s_%s(%s)", container: %s)`, names[1], names[2], names[3], names[4])
		s.Pod = names[1]
		s.Namespace = names[2]
		s.Text = s.Text + where
		completed = completed + where
		s.end = s.end + len(names[0])
	}
	s.Cut = s.Cut || p.isCutAt(s.end) || strings.HasPrefix(p.text[s.end:], "(pod")
	return s.parsed(one.parse(completed), completed)
}
