// Package limit names every bound on the size of input, and reads files within them.
package limit

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gauntlet-e2e/gauntlet/internal/base/bounded"
)

// The limits. Each is far above real use, and low enough that bad input is refused quickly and in little memory.
const (
	// FileBytes is for one file that a user names, and for all that its YAML aliases repeat.
	FileBytes = 32 << 20
	// ResultsBytes is for a results.json.
	ResultsBytes = 1 << 30
	// DumpBytes is for one file of a cluster's dump, which is streamed. Each object in it may have FileBytes.
	DumpBytes = 16 << 30
	// DumpObjects is how many workloads, owners and different pods are kept of one cluster.
	DumpObjects = 500_000
	// DocumentEntries and FileEntries count lines and the items of lists, each of which costs the parser memory.
	DocumentEntries = 500_000
	FileEntries     = 2_000_000
	// Nesting is how deep a document may go.
	Nesting = 200
	// ArchiveFiles and ArchiveBytes are for an archive of images, unpacked. ArchiveManifestBytes is for its files of JSON.
	ArchiveFiles         = 100_000
	ArchiveBytes         = 64 << 30
	ArchiveManifestBytes = 64 << 20
)

// ErrExceeded is wrapped by every refusal for size.
var ErrExceeded = errors.New("is over the limit")

// ReadFile is os.ReadFile for at most FileBytes.
func ReadFile(path string) ([]byte, error) {
	return ReadFileUpTo(path, FileBytes)
}

// ReadFileUpTo is ReadFile with another bound.
func ReadFileUpTo(path string, most int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > most {
		return nil, tooLarge(path, most)
	}
	return read(path, file, most)
}

// Read is ReadFile for a stream. Errors call the stream by the name.
func Read(name string, source io.Reader) ([]byte, error) {
	return read(name, source, FileBytes)
}

func read(name string, source io.Reader, most int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, most+1))
	if int64(len(data)) > most {
		return nil, tooLarge(name, most)
	}
	return data, err
}

func tooLarge(name string, most int64) error {
	return fmt.Errorf("%s: its size %w of %d MB; check that it is the right file, or split it", name, ErrExceeded, most>>20)
}

// ExplainExceeded rewords a bounded.Exceeded to match the other limits' errors. It returns any other error unchanged.
func ExplainExceeded(what string, err error) error {
	if bound, isExceeded := errors.AsType[bounded.Exceeded](err); isExceeded {
		return fmt.Errorf("%s %w of %s; look for a loop or a recursion that does not end", what, ErrExceeded, bound.Error())
	}
	return err
}
