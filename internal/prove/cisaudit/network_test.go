package cisaudit

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestANetworkThatIsSlowToLearnOfAPodIsTriedAgain(t *testing.T) {
	tries := 0
	NewWithT(t).Expect(awaitAnswer(func() (bool, error) {
		tries++
		return tries == 3, nil
	})).To(Succeed())
}
