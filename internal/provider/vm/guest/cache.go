package guest

import (
	"bytes"
	"crypto/sha256"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// writeCached keeps the checksum beside a policy, since one with a changed bit may still load. A cache that cannot be written costs only time.
func writeCached(path string, policy []byte) {
	dir := filepath.Dir(path)
	sum := sha256.Sum256(policy)
	if os.MkdirAll(dir, 0o755) == nil && renameio.WriteFile(path, policy, 0o644, renameio.WithTempDir(dir)) == nil {
		_ = os.WriteFile(path+".sha256", sum[:], 0o644)
	}
}

func readCached(path string) (policy []byte, isIntact bool) {
	policy, err := os.ReadFile(path)
	recorded, _ := os.ReadFile(path + ".sha256") // one that is missing matches nothing
	sum := sha256.Sum256(policy)
	return policy, err == nil && bytes.Equal(recorded, sum[:])
}
