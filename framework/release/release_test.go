package release

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestKubernetes(t *testing.T) {
	g := NewWithT(t)
	for text, want := range map[string]string{
		"1.30": "1.30.3", "v1.30": "1.30.3", "1.30.0": "1.30.0", "v1.25.5": "1.25.5", "1.17": "1.17.5", "1.99.1": "1.99.1",
	} {
		g.Expect(Kubernetes(text)).To(WithTransform(Version.String, Equal(want)), text)
	}
	for text, want := range map[string]string{
		"1.3": "use 1.17 to", "1.16.2": "use 1.17 to", "2.30": "use 1.17 to",
		"latest": "like 1.30", "": "like 1.30", "1.30.3/../x": "like 1.30",
	} {
		g.Expect(Kubernetes(text)).Error().To(MatchError(ContainSubstring(want)), text)
	}
}

func TestEveryMinorHasAPin(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Pins()).To(HaveLen(strings.Count(pinTable, "\n1.")))
	for i, pin := range Pins() {
		g.Expect(pin.Kubernetes.Minor).To(Equal(17 + i))
		g.Expect(pinTable).To(ContainSubstring("\n"+pin.Kubernetes.String()), "run make pins")
		g.Expect(pin.NodeImage).To(Or(BeEmpty(), MatchRegexp(`^v%s\.\d+@sha256:[0-9a-f]{64}$`, pin.Kubernetes.Series())))
	}
}

func TestAMinorThatIsNewerThanAnyPinIsItsFirstRelease(t *testing.T) {
	NewWithT(t).Expect(Kubernetes("1.99")).To(Equal(V(1, 99, 0)))
}

func TestVersionsCompareAsNumbers(t *testing.T) {
	g := NewWithT(t)
	g.Expect(V(0, 10, 0).AtLeast(0, 9, 5)).To(BeTrue())
	g.Expect(V(2, 7, 2).AtLeast(2, 7, 2)).To(BeTrue())
	g.Expect(V(2, 7, 2).AtLeast(2, 7, 10)).To(BeFalse())
}

func TestParseRKE2(t *testing.T) {
	g := NewWithT(t)
	for text, want := range map[string]string{
		"v1.32.13+rke2r2": "v1.32.13+rke2r2", "1.25.5-rke2r2": "v1.25.5+rke2r2", "1.30": "v1.30.3+rke2r1", "1.25.5": "v1.25.5+rke2r2",
	} {
		g.Expect(ParseRKE2(text)).To(WithTransform(RKE2.String, Equal(want)))
	}
	g.Expect(ParseRKE2("v1.30.3+k3s1")).Error().To(MatchError(ContainSubstring("v1.30.3+rke2r1")))
}
