package scc

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestRanges(t *testing.T) {
	g := NewWithT(t)
	block := IDRange{1000220000, 1000229999}
	g.Expect(ReadRanges(Annotate(nil, 22))).To(Equal(Ranges{Users: block, Groups: []IDRange{block}, Level: "s0:c15,c5"}))
	g.Expect(ReadRanges(map[string]string{UsersAnnotation: "5-9", LevelAnnotation: "s0"})).
		To(Equal(Ranges{Users: IDRange{5, 9}, Groups: []IDRange{{5, 9}}, Level: "s0"}))
	g.Expect(ReadRanges(Annotate(map[string]string{UsersAnnotation: "1000/1", groupsAnnotation: "1/2,7-8"}, 0))).
		To(Equal(Ranges{Users: IDRange{1000, 1000}, Groups: []IDRange{{1, 2}, {7, 8}}, Level: "s0:c1,c0"}))
	_, err := ReadRanges(nil)
	g.Expect(err).To(MatchError(ContainSubstring("unable to find annotation " + UsersAnnotation)))
}

func TestAMalformedRangeIsRefusedByAnnotation(t *testing.T) {
	for key, values := range map[string][]string{
		UsersAnnotation:  {"", "1000", "1000/0", "9-5", "-1/5", "a/b", "1/2,3/4", "4294967295/2", "99999999999/1"},
		groupsAnnotation: {"", "1/2,", "1/2;3/4"},
		LevelAnnotation:  {"", "c1,c2", "s0:c1,"},
	} {
		for _, value := range values {
			_, err := ReadRanges(Annotate(map[string]string{key: value}, 0))
			NewWithT(t).Expect(err).To(MatchError(HavePrefix("metadata.annotations[%s]: Invalid value: %q: write it like", key, value)))
		}
	}
}
