package psa

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
)

func restrictedVolumes() Rule {
	return Rule{
		ID:           "restrictedVolumes",
		IsRestricted: true,
		Reasons:      []string{"restricted volume types"},
		Phrases:      []string{" uses restricted volume type ", " uses restricted volume types ", " use restricted volume type ", " use restricted volume types "},
		Meaning:      "allows only volumes such as configMap, secret, emptyDir, csi and persistentVolumeClaim",
		Offending:    remedy.WithoutNamedVolumes,
		Provoke:      addRestrictedVolumes,
	}
}

// addRestrictedVolumes gives each type to at least one volume, since the message does not say which volume has which type.
func addRestrictedVolumes(p Provocation) {
	hostPaths := hostPathVolumes().ID
	p.overrides(hostPaths)
	subject, _, _ := strings.Cut(p.Detail, " use")
	kinds := p.valuesAfter(" restricted volume type")
	if p.breaks(hostPaths) {
		kinds = slices.DeleteFunc(kinds, func(kind string) bool { return kind == "hostPath" })
		subject = cmp.Or(subject, Detail(p.violationOf(hostPaths)), `"host"`)
	}
	kinds = specimen.OrElse(kinds, "nfs")
	for i, name := range specimen.OrElse(specimen.Captures(quotedPattern, subject), "data") {
		p.AddVolume(name, kinds[i%len(kinds)])
	}
}
