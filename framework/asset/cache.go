package asset

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
)

const checksumSuffix = ".sha256"

var errChecksum = errors.New("wrong checksum")

// missingFrom returns the programs that a folder of the cache lacks, or that no longer match their checksum.
func missingFrom(dir string, names []string) []string {
	intact := make([]bool, len(names))
	var checks sync.WaitGroup
	for i, name := range names {
		checks.Go(func() { intact[i] = isIntact(filepath.Join(dir, name)) && makeExecutable(filepath.Join(dir, name)) })
	}
	checks.Wait()
	var missing []string
	for i, name := range names {
		if !intact[i] {
			missing = append(missing, name)
		}
	}
	return missing
}

// makeExecutable restores the execute bit, which a cache loses when it is copied through a zip file, for example.
func makeExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.Mode()&0o100 != 0 || os.Chmod(path, 0o755) == nil)
}

func isIntact(path string) bool {
	recorded, err := os.ReadFile(path + checksumSuffix)
	if err != nil {
		return false
	}
	actual, err := checksumOf(path)
	return err == nil && actual == string(recorded)
}

func checksumOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// install writes a program into a locked folder, whole or not at all. An empty checksum accepts any content.
func install(content io.Reader, path, checksum string) error {
	// The name is fixed, so the next run replaces the file that a killed run has left.
	partial := path + ".partial"
	os.Remove(partial)
	defer os.Remove(partial)
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	actual := hex.EncodeToString(hash.Sum(nil))
	if checksum != "" && actual != checksum {
		return fmt.Errorf("%w for %s: it is %s, and should be %s; nothing was kept", errChecksum, filepath.Base(path), actual, checksum)
	}
	if err := os.Rename(partial, path); err != nil {
		return err
	}
	return os.WriteFile(path+checksumSuffix, []byte(actual), 0o644)
}
