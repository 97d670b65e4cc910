package image

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// archivePattern also takes the compressions that cannot be read, so that they are reported and not passed over.
var archivePattern = regexp.MustCompile(`(?i)^[^.].*\.(tar|tgz|tar\.(gz|zst|xz|bz2))$`)

// CheckDir reports what is wrong with a folder of image archives, without a cluster. No folder is no error.
func CheckDir(dir string) error {
	_, err := readDir(dir)
	return err
}

func readDir(dir string) ([]archive, error) {
	if dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("%w; give --images a folder of image archives", err)
	}
	var archives []archive
	for _, entry := range entries {
		if !archivePattern.MatchString(entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		read, err := readArchive(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; %s, or remove the file", path, err, howToSave)
		}
		for _, earlier := range archives {
			if err := checkAgreement(earlier, read); err != nil {
				return nil, err
			}
		}
		archives = append(archives, read)
	}
	if len(archives) == 0 {
		return nil, fmt.Errorf("%s has no file that ends in .tar, .tar.gz or .tgz; %s", dir, howToSave)
	}
	return archives, nil
}

const howToSave = "make an archive with `docker save -o NAME.tar REPOSITORY:TAG`"

func checkAgreement(first, second archive) error {
	for _, image := range second.references() {
		if content, both := first.images[image]; both && content != second.images[image] {
			return fmt.Errorf("%s and %s each have their own %s; keep one", first.path, second.path, image)
		}
	}
	return nil
}
