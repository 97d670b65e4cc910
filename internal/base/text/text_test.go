package text

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAFileIsWrittenBackAsItWasSaved(t *testing.T) {
	g := NewWithT(t)
	for _, saved := range []string{"a\xc3\xa9", "\xef\xbb\xbfa\xc3\xa9", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9"} {
		g.Expect(Decode([]byte(saved))).To(Equal("aé"))
		g.Expect(EncodeLike([]byte(saved), "aé")).To(BeEquivalentTo(saved))
	}
}
