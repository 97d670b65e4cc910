package main

import (
	"errors"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/input/builtin"
)

func TestAPartPassesOnlyOnTheRealPrograms(t *testing.T) {
	g := NewWithT(t)
	ended := func(verdict result.Verdict, modelled ...string) result.Result {
		return result.Result{Modelled: modelled}.Ended(verdict, "why")
	}
	of := func(err error, results ...result.Result) outcome { return judge(part{}, results, err).outcome }
	g.Expect(of(nil, ended(result.Pass, "template:Job"))).To(Equal(passed))
	g.Expect(of(nil, ended(result.Pass), ended(result.Skip))).To(Equal(untested))
	g.Expect(of(nil, ended(result.Pass, "rke2"))).To(Equal(untested))
	g.Expect(of(nil, ended(result.Pass, "stand-in-image:x"))).To(Equal(untested))
	g.Expect(of(nil, ended(result.Error), ended(result.Fail))).To(Equal(failed))
	g.Expect(of(errors.New("exit status 3"), ended(result.Pass))).To(Equal(failed))
}

func TestEveryPartNamesCasesThatExist(t *testing.T) {
	for _, one := range parts() {
		selectors := slices.DeleteFunc(one.arguments[1:], func(argument string) bool { return strings.HasPrefix(argument, "--") })
		if one.arguments[0] == "run" {
			NewWithT(t).Expect(builtin.Select(selectors)).NotTo(BeEmpty(), one.name)
		}
	}
}

func TestNoPartCanPassOnWhatIsHereAlready(t *testing.T) {
	g := NewWithT(t)
	settings := []string{"HOME=/h", "GAUNTLET_MIRROR=/m", "GAUNTLET_RANCHER_URL=https://r.example", "GAUNTLET_OFFLINE=1"}
	g.Expect(withoutLocalSources(settings)).To(HaveExactElements("HOME=/h", "GAUNTLET_OFFLINE=1"))
	g.Expect(stockNodeVersion()).To(MatchRegexp(`^1\.\d+\.\d+$`))
}
