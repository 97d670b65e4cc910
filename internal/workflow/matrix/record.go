package matrix

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/report/qualification"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// CheckUnchanged refuses results or evidence that differ from the record that is in their folder, which a new record would make whole again.
func CheckUnchanged(dir string) error {
	found, err := Verify(dir, false)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, change := range found.Changes {
		if change.Path != artifacts.PageFile && change.Path != artifacts.SummaryFile {
			return exit.Untested(fmt.Errorf("%s is not as it was qualified: %s is %s; restore it, or run the matrix again", dir, change.Path, change.What))
		}
	}
	return err
}

// SaveQualification judges the results in dir, and writes the record and the reports beside them. e has the matrix's plan, and
// fault is what went wrong in its run. The record is nil if none could be made. Otherwise the error includes fault.
func (m Loaded) SaveQualification(ctx context.Context, e *execute.Execution, dir string, results resultfile.Results, fault error) (*qualification.Record, error) {
	screen := display.New(e.Output, dir)
	screen.Close()
	folder, err := execute.Claim(context.WithoutCancel(ctx), dir, screen)
	if err != nil {
		return nil, err
	}
	defer folder.Release()
	if err := folder.Check(artifacts.QualificationFile, artifacts.PageFile, artifacts.SummaryFile); err != nil {
		return nil, err
	}
	evidence, err := os.OpenRoot(dir)
	if err != nil {
		return nil, exit.Untested(err)
	}
	defer evidence.Close()
	record, err := m.Qualify(Claim{Cells: m.Cells, Inputs: e.Matrix.Inputs, Results: results, Artifacts: evidence.FS(), Now: time.Now(), ApplyWaivers: e.Matrix.ApplyWaivers})
	if err == nil {
		err = errors.Join(m.addInputs(&record, dir), addLogs(&record, evidence.FS()))
	}
	if err != nil {
		return nil, err
	}
	if fault != nil {
		record.Qualified = false
		record.Objections = append(record.Objections, "the run did not end cleanly: "+fault.Error())
	}
	return &record, errors.Join(fault, save(folder, &record, results))
}

func (m Loaded) addInputs(record *qualification.Record, dir string) error {
	record.Inputs = []qualification.File{qualification.NewFile(m.File, m.Text)}
	for _, path := range m.ownFiles() {
		file, err := inputAt(path)
		if err != nil {
			return err
		}
		record.Inputs = append(record.Inputs, file)
	}
	here, hereErr := filepath.Abs(".")
	there, thereErr := filepath.Abs(dir)
	way, err := filepath.Rel(there, here)
	record.InputsAt = filepath.ToSlash(way)
	return errors.Join(hereErr, thereErr, err)
}

// addLogs adds the checksums of the clusters' logs, of earlier attempts and of junit.xml.
func addLogs(record *qualification.Record, folder fs.FS) error {
	for _, name := range unrecorded(*record, folder, artifacts.JUnitFile, "cases", "clusters") {
		content, err := fs.ReadFile(folder, name)
		if err != nil {
			return err
		}
		record.Logs = append(record.Logs, qualification.NewFile(name, content))
	}
	return nil
}

// save writes the reports, and then the record with their checksums.
func save(folder execute.Folder, record *qualification.Record, results resultfile.Results) error {
	if err := folder.WriteReports(record.Judged(results), report.ConcludeRecord(*record)); err != nil {
		return err
	}
	for _, name := range []string{artifacts.PageFile, artifacts.SummaryFile} {
		content, err := os.ReadFile(filepath.Join(folder.Dir, name))
		if err != nil {
			return err
		}
		record.Reports = append(record.Reports, qualification.NewFile(name, content))
	}
	if err := record.Seal(); err != nil {
		return err
	}
	return folder.Render(artifacts.QualificationFile, func(out io.Writer) error { return report.JSON(out, record) })
}

// readRecord returns the record in a folder, and whether it is as it was written.
func readRecord(dir string) (record qualification.Record, isWhole bool, _ error) {
	file := filepath.Join(dir, artifacts.QualificationFile)
	data, err := limit.ReadFileUpTo(file, limit.ResultsBytes)
	if err != nil {
		return record, false, fmt.Errorf("%w; name the artifacts folder of gauntlet qualify", err)
	}
	text, err := yamlfile.Text(file, data)
	if err != nil || json.Unmarshal([]byte(text), &record) != nil || record.Kind != qualification.Kind {
		return qualification.Record{}, false, nil //nolint:nilerr // a record that cannot be read is not whole
	}
	checksum, err := qualification.ChecksumOf([]byte(text))
	return record, (record.IsFirstFormat() || checksum == record.Checksum) && record.Qualified == (len(record.Objections) == 0), err
}
