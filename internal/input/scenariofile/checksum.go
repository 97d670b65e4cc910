package scenariofile

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
)

// Checksum returns a hash of everything that the case runs with. It does not depend on where the case's files are.
func Checksum(c scenario.Case) (string, error) {
	// Make a deep copy through JSON, and then clear the paths in it.
	var bare scenario.Case
	encoded, err := json.Marshal(c)
	if err = errors.Join(err, json.Unmarshal(encoded, &bare)); err != nil {
		return "", err
	}
	bare.Selector = ""
	bare.Product = nil
	// What is accepted changes nothing that runs, and is applied to a result again whenever that is judged.
	bare.AcceptUnchecked = nil
	for i, gap := range bare.Gaps {
		bare.Gaps[i] = result.Gap{Object: path.Base(gap.Object)}
	}
	lists := [][]manifest.Object{bare.Profile.Policies}
	for _, step := range bare.Steps {
		lists = append(lists, step.Deploy)
		if step.Reconfigure != nil {
			lists = append(lists, step.Reconfigure.Policies)
		}
		for i := range step.Installs {
			install := &step.Installs[i]
			// The preview is left out, because a chart may render a new random key each time.
			lists = append(lists, install.Then)
			install.Preview = nil
			if install.Chart != nil {
				install.Chart.Origin = ""
				install.Chart.Path = ""
			} else {
				install.Import.Origin = ""
			}
		}
	}
	for _, objects := range lists {
		for i := range objects {
			objects[i].Origin = ""
			objects[i].File = ""
			objects[i].Exported = false
		}
	}
	encoded, err = json.Marshal(bare)
	return fmt.Sprintf("%x", sha256.Sum256(encoded)), err
}
