// Package artifacts keeps the record of what gauntlet has written in an artifacts folder, and deletes nothing else there.
package artifacts

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// RecordFile lists what gauntlet has written. It is not hidden, since CI systems leave hidden files out of what they upload.
const RecordFile = "gauntlet-files.json"

// FixValuesPrefix starts the name of a fix's values, in the folder of a case. The next run may have them as input.
const FixValuesPrefix = "fix-values"

const recordKind = "Artifacts"

type record struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Files maps each name to its checksum. The logs of a kept cluster have none, since the cluster goes on writing them.
	Files map[string]string `json:"files"`
	// Open are the folders of evidence that a run is still filling, or was when it was killed.
	Open []string `json:"open,omitempty"`
}

// Folder is an artifacts folder. Names are relative to it, with slashes. It is for one goroutine of one run at a time.
type Folder struct {
	Dir string
	// HasKeptCluster is set if a cluster outlives the run.
	HasKeptCluster bool
	record         record
	spared         []string
	// checksums is a cache, so that a cluster's logs are not read again for their hard links in each case's folder.
	checksums map[fileState]summedFile
}

type fileState struct{ size, changed int64 }

type summedFile struct {
	file fs.FileInfo
	sum  string
}

// Open reads the folder's record. It recognises evidence that is not in the record by the names of its files.
func Open(dir string) (*Folder, error) {
	f := &Folder{Dir: dir, record: record{APIVersion: resultfile.APIVersion, Kind: recordKind, Files: map[string]string{}}}
	data, err := limit.ReadFileUpTo(f.path(RecordFile), limit.ResultsBytes)
	if errors.Is(err, fs.ErrNotExist) {
		f.record.Open = unrecordedEvidence(dir)
		return f, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%w; name another folder with --artifacts", err)
	}
	f.record.Kind = ""
	if json.Unmarshal(data, &f.record) != nil || f.record.Kind != recordKind || f.record.Files == nil {
		return nil, f.taken(RecordFile)
	}
	f.record.Open = slices.DeleteFunc(f.record.Open, func(name string) bool { return !isEvidenceDir(name) })
	// Forget the files that the user has deleted, since another file may later get the same name.
	maps.DeleteFunc(f.record.Files, func(name, _ string) bool {
		_, err := os.Lstat(f.path(name))
		return err != nil
	})
	recorded := f.EvidenceDirs()
	for _, unrecorded := range unrecordedEvidence(dir) {
		if _, isRecorded := slices.BinarySearch(recorded, unrecorded); !isRecorded {
			f.record.Open = append(f.record.Open, unrecorded)
		}
	}
	return f, nil
}

func (f *Folder) path(name string) string {
	return filepath.Join(f.Dir, filepath.FromSlash(name))
}

// Owns reports whether a file is as gauntlet wrote it.
func (f *Folder) Owns(name string) bool {
	if info, err := os.Lstat(f.path(name)); err != nil || !info.Mode().IsRegular() {
		return false
	}
	sum, isRecorded := f.record.Files[name]
	switch {
	case name == RecordFile:
		return true
	case isRecorded:
		return sum == "" || sum == f.checksum(name)
	case isEvidenceFile(name):
		return slices.Contains(f.record.Open, evidenceDirOf(name))
	default:
		return isReport(f.Dir, name)
	}
}

// checksum is empty for a file that cannot be read.
func (f *Folder) checksum(name string) string {
	content, err := os.Open(f.path(name))
	if err != nil {
		return ""
	}
	defer content.Close()
	info, err := content.Stat()
	if err != nil {
		return ""
	}
	state := fileState{size: info.Size(), changed: info.ModTime().UnixNano()}
	if known, isKnown := f.checksums[state]; isKnown && os.SameFile(known.file, info) {
		return known.sum
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return ""
	}
	if f.checksums == nil {
		f.checksums = map[fileState]summedFile{}
	}
	f.checksums[state] = summedFile{file: info, sum: hex.EncodeToString(hash.Sum(nil))}
	return f.checksums[state].sum
}

func (f *Folder) enter(name string) {
	f.record.Files[name] = ""
	if !f.HasKeptCluster || path.Ext(name) != ".log" {
		f.record.Files[name] = f.checksum(name)
	}
}

// Close enters in the record the evidence that has been written.
func (f *Folder) Close() error {
	for _, dir := range f.record.Open {
		for _, name := range f.below(dir) {
			if _, isRecorded := f.record.Files[name]; !isRecorded && f.Owns(name) {
				f.enter(name)
			}
		}
	}
	f.record.Open = nil
	return f.save()
}

func (f *Folder) save() error {
	data, err := json.MarshalIndent(f.record, "", "  ")
	if err != nil {
		return err
	}
	return WriteWhole(f.path(RecordFile), append(data, '\n'))
}

// WriteWhole leaves the earlier file or the new one, and never a part.
func WriteWhole(file string, content []byte) error {
	return StreamWhole(file, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}

// StreamWhole is WriteWhole for content that is made as it is written.
func StreamWhole(file string, write func(io.Writer) error) error {
	if err := replace(file, write); err != nil {
		return fmt.Errorf("writing %s: %w", filepath.Base(file), err)
	}
	return nil
}

func replace(file string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(file, renameio.WithPermissions(0o644), renameio.WithExistingPermissions(), renameio.WithTempDir(filepath.Dir(file)))
	if err != nil {
		return err
	}
	if err = write(pending); err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	return errors.Join(err, pending.Cleanup())
}
