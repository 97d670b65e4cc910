package repro

import (
	"path"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

// The scripts of the pods. Each takes its path as an argument, so nothing from a report is run.
// An error names only that path: mkdir would name the first folder that the toolbox lacks, such as /app for /app/logs.
const (
	stayUp       = `; trap 'exit 0' TERM; sleep infinity & wait`
	writeScript  = `error=$({ mkdir -p "${1%/*}/" && touch "$1"; } 2>&1) || { echo "writing $1: ${error##*: }"; exit 1; }`
	folderScript = `error=$({ mkdir -p "$1" && touch "$1"; } 2>&1) || { echo "mkdir $1: ${error##*: }"; exit 1; }`
	readScript   = `cat "$1" >/dev/null || exit 1`
)

func runScript(container *corev1.Container, script string, arguments ...string) {
	container.Command = append([]string{"sh", "-c", script + stayUp, "sh"}, arguments...)
}

// scriptThatNeeds returns a script that fails without any one of the capabilities, or "" if the toolbox has no program that needs one of them.
func scriptThatNeeds(capabilities []corev1.Capability) string {
	known := map[corev1.Capability]string{
		"CHOWN":      `mkdir -p /tmp/data && chown 999 /tmp/data || exit 1`,
		"SETUID":     `perl -e '$> = 999; $> == 999 or die "setuid: $!\n"' || exit 1`,
		"SETGID":     `perl -e '$) = "999 999"; $) == 999 or die "setgid: $!\n"' || exit 1`,
		"SYS_CHROOT": `perl -e 'chroot "/tmp" or die "chroot: $!\n"' || exit 1`,
		"NET_RAW":    `perl -e 'socket(my $s, 2, 3, 1) or die "raw socket: $!\n"' || exit 1`,
		"NET_ADMIN":  `perl -e 'socket(my $s, 2, 2, 0); setsockopt($s, 1, 36, 1) or die "setsockopt SO_MARK: $!\n"' || exit 1`,
	}
	var scripts []string
	for _, capability := range capabilities {
		if known[capability] == "" {
			return ""
		}
		scripts = append(scripts, known[capability])
	}
	return strings.Join(scripts, "; ")
}

// forProgram returns a pod that does what the program's error says, under the restriction that gives that error.
func forProgram(message triage.Message) rebuilt {
	one := message.Violations[0]
	attempt := runtime.AttemptOf(one)
	made := rebuilt{Setting: Setting{Summary: "The kernel", Profile: string(profile.Privileged)}, pod: newPod(message)}
	container := &made.pod.Spec.Containers[0]
	detail := attempt.Path
	switch {
	case scriptThatNeeds(attempt.Capabilities) != "":
		container.Image = image.Toolbox("root")
		container.SecurityContext.Capabilities = &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}
		runScript(container, scriptThatNeeds(attempt.Capabilities))
		made.assumption = "the report does not say who the program ran as; this pod is root without capabilities, and only root can use one that is added"
	case attempt.Port != 0:
		detail = ":" + strconv.Itoa(attempt.Port)
		// Some runtimes open the low ports to every pod.
		made.pod.Spec.SecurityContext.Sysctls = []corev1.Sysctl{{Name: runtime.PortSysctl, Value: strconv.Itoa(runtime.FirstOpenPort)}}
		container.Command = []string{"serve", strconv.Itoa(attempt.Port)}
	case attempt.Writes:
		made.tryToWrite(attempt, one.Rule == runtime.ReadOnly)
	case attempt.Path != "":
		mountRootsFile(made.pod, attempt.Path)
		runScript(container, readScript, attempt.Path)
		made.assumption = "the report does not say where the file comes from; here it is root's file in a volume"
	case len(attempt.Capabilities) > 0:
		made.obstacle = "the call needs " + attempt.NameCapabilities() + ", and no made-up pod makes it; give the real one with --workload"
	default:
		made.obstacle = "the error names no file, port or call that a made-up pod could try; give the real one with --workload"
	}
	made.details = map[string][]string{one.Rule: {detail}}
	return made
}

func (made *rebuilt) tryToWrite(attempt runtime.Attempt, isReadOnly bool) {
	container := &made.pod.Spec.Containers[0]
	var assumptions []string
	switch {
	case isReadOnly:
		container.SecurityContext.ReadOnlyRootFilesystem = new(true)
	case strings.HasPrefix(attempt.Path+"/", "/tmp/"):
		made.obstacle = "it needs the image, since any user may write to /tmp in most; give it with --workload"
	default:
		assumptions = append(assumptions, "the report does not say whether the folder is in the image, as it is here. If it is a volume, or holds data that must last, set fsGroup instead of mounting an emptyDir")
	}
	if attempt.MountPoint() == "" {
		assumptions = append(assumptions, "an emptyDir is no fix here, since it might hide the program or its settings; have the program write to a folder of its own, and mount one there")
	}
	made.assumption = strings.Join(assumptions, "; ")
	script := writeScript
	if attempt.MakesFolder {
		script = folderScript
	}
	runScript(container, script, attempt.Path)
}

func mountRootsFile(pod *specimen.Pod, file string) {
	const name = "file"
	item := corev1.DownwardAPIVolumeFile{Path: name, FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}
	source := &corev1.DownwardAPIVolumeSource{DefaultMode: new(int32(0o440)), Items: []corev1.DownwardAPIVolumeFile{item}}
	pod.Spec.Volumes = []corev1.Volume{{Name: name, VolumeSource: corev1.VolumeSource{DownwardAPI: source}}}
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: name, MountPath: path.Clean(file), SubPath: name}}
	// The toolbox's user would otherwise be in root's group.
	pod.Spec.SecurityContext.RunAsUser = new(int64(1000))
	pod.Spec.SecurityContext.RunAsGroup = new(int64(1000))
}
