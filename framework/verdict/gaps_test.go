package verdict

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

func passed() result.Result {
	return result.Result{Outcome: result.Outcome{Verdict: result.Pass}}
}

func widgetGap() result.Gap {
	return result.Gap{Object: "app/Widget/w", Kind: "Widget.example.com", File: "in/sub/w.yaml", Reason: "unknown", Accept: "Widget.example.com"}
}

func TestAnAcceptanceCoversOnlyWhatItNames(t *testing.T) {
	for name, covers := range map[string]bool{
		"Widget": true, "Widget.example.com": true, "app/Widget/w": true, "Widget/w": true, "in/sub/w.yaml": true, "in/sub": true, "./in/": true,
		"": false, "Widge": false, "Widget.other.com": false, "other/Widget/w": false, "Widget/x": false, "in/su": false, "w.yaml": false,
	} {
		accounted := AddGaps(passed(), []result.Gap{widgetGap()}, []Acceptance{{Name: name}})
		want := And(HaveField("Verdict", result.Error), HaveField("Gaps", HaveLen(1)), HaveField("Reason", HaveSuffix("--accept-unchecked Widget.example.com")))
		if covers {
			want = And(HaveField("Verdict", result.Pass), HaveField("Gaps", BeEmpty()), HaveField("Accepted", HaveLen(1)))
		}
		NewWithT(t).Expect(accounted).To(want, name)
	}
}

func TestAGapLeavesAFailureAsItIs(t *testing.T) {
	failed := AddGaps(passed().Ended(result.Fail, "refused"), []result.Gap{widgetGap(), widgetGap()}, nil)
	NewWithT(t).Expect(failed).To(And(HaveField("Verdict", result.Fail), HaveField("Reason", "refused"), HaveField("Gaps", HaveLen(1))))
}

func TestStrictlyTakesAwayEachWaiver(t *testing.T) {
	g := NewWithT(t)
	g.Expect(ApplyStrict(passed()).Verdict).To(Equal(result.Pass))
	g.Expect(ApplyStrict(AddGaps(passed(), []result.Gap{widgetGap()}, []Acceptance{{Name: "Widget"}})).Verdict).To(Equal(result.Error))
	exempt := passed()
	exempt.Exempted = list{psa("privileged", "kube-system/Pod/p", "")}
	g.Expect(ApplyStrict(exempt)).To(And(HaveField("Verdict", result.Fail), HaveField("Reason", HaveSuffix("kube-system/Pod/p"))))
}
