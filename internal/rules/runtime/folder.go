package runtime

import (
	"path"
	"regexp"
)

var (
	// systemFolderPattern matches the folders that an image cannot do without.
	systemFolderPattern = regexp.MustCompile(`^/(?:|etc|home|opt|srv|var|var/lib|(?:usr/)?(?:local/)?(?:s?bin|lib(?:64)?|share)|usr|usr/local)$`)
	// scratchFolderPattern matches a folder that, by its place or its name, is for what a program writes while it runs.
	scratchFolderPattern = regexp.MustCompile(`^/(?:var/lib/.|(?:db|var/lock)(?:/|$))|` +
		`[/._-](?:te?mp|caches?|logs?|run|pids?|spool|scratch|data|state|sessions|uploads)(?:/|$)|/\.npm(?:/|$)`)
	// codeFolderPattern matches a folder of code, which may lie inside such a folder, as /data/app does.
	codeFolderPattern = regexp.MustCompile(`^/data/(?:apps?|www|src|s?bin)(?:/|$)|/(?:node_modules|site-packages|dist-packages|vendor)/`)
)

// Folder returns the folder that holds Path, or "" if that is a folder of the system.
func (a Attempt) Folder() string {
	if a.Path == "" || systemFolderPattern.MatchString(path.Dir(a.Path)) {
		return ""
	}
	return path.Dir(a.Path)
}

// MountPoint returns where an empty volume would make Path writable, or "" if it might hide the program or its settings.
// A made-up pod has neither, so it would run with any folder hidden, and trying the fix would prove nothing.
func (a Attempt) MountPoint() string {
	switch folder := a.Folder(); {
	case !a.Writes:
		return ""
	// One volume there also serves whatever the program writes next to Path.
	case scratchFolderPattern.MatchString(folder) && !codeFolderPattern.MatchString(folder):
		return folder
	// The image lacks this folder, or mkdir would have said that it exists.
	case a.MakesFolder && !systemFolderPattern.MatchString(a.Path):
		return a.Path
	default:
		return ""
	}
}
