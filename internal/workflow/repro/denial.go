package repro

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

const (
	hostFolder  = "/var/lib/reported/"
	mountFolder = "/reported/"
	sharedLabel = "container_file_t"
)

var (
	typePattern     = regexp.MustCompile(`^[a-z]\w*$`)
	levelPattern    = regexp.MustCompile(`^s0(?::c\d+(?:,c\d+)?)?$`)
	fileNamePattern = regexp.MustCompile(`^\w[\w.-]*$`)
)

// joinLogged joins the permissive denials of one pair of types, since one pod that goes on after each gets them all.
func joinLogged(messages []triage.Message) (joined []triage.Message) {
	pair := func(message triage.Message) string {
		if one := message.Violations[0]; one.Source == violation.SELinux && one.IsOnlyLogged() && one.Rule != violation.Unknown {
			access := selinux.AccessOf(one)
			return access.Domain + " " + access.Target + " " + access.Class
		}
		return ""
	}
	for _, message := range messages {
		index := slices.IndexFunc(joined, func(other triage.Message) bool { return pair(message) != "" && pair(other) == pair(message) })
		if index < 0 {
			joined = append(joined, message)
		} else {
			joined[index].Violations = violation.Set(slices.Concat(joined[index].Violations, message.Violations))
		}
	}
	return joined
}

// scriptThatAsks returns a script that asks for permissions on "$1", or "" if no file or folder can be made for them.
func scriptThatAsks(class string, permissions []string) string {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(permissions, name) })
	}
	switch {
	case class == "dir" && has("write", "add_name"):
		return `touch "$1/new" || exit 1`
	case class == "dir" && has("read", "open"):
		return `ls "$1" || exit 1`
	case class != "file":
		return ""
	case has("execute", "execute_no_trans"):
		return `"$1" || exit 1`
	case has("write") && has("read"):
		return `true <>"$1" || exit 1`
	case has("write"):
		return `true >"$1" || exit 1`
	case has("append"):
		return `true >>"$1" || exit 1`
	case has("read", "open", "getattr"):
		return readScript
	default:
		return ""
	}
}

// forDenial returns a pod of the record's type, and a file of the node that it is denied.
func forDenial(message triage.Message) rebuilt {
	one := message.Violations[0]
	access := selinux.AccessOf(one)
	if !access.IsContainer || !typePattern.MatchString(access.Domain) {
		return rebuilt{obstacle: "the process is a service of the host and no pod, so it needs a host that runs that service under the same policy"}
	}
	made := rebuilt{Setting: Setting{Summary: "SELinux", Profile: string(profile.SELinux), IsPermissive: one.IsOnlyLogged()}, pod: newPod(message)}
	container := &made.pod.Spec.Containers[0]
	container.Name = cmp.Or(namePattern.FindString(strings.ToLower(access.Program)), container.Name)
	container.Image = image.Toolbox("root")
	if access.Domain != selinux.Container {
		container.SecurityContext.SELinuxOptions = &corev1.SELinuxOptions{Type: access.Domain}
		made.node.Module = containerType(access.Domain)
	}
	if one.Rule == selinux.SilentDenial {
		return made.withSilentDenial(access)
	}
	return made.withDenial(access, message.Violations)
}

func (made rebuilt) withDenial(access selinux.Access, denials []violation.Violation) rebuilt {
	var permissions []string
	onlyReads := true
	for _, one := range denials {
		permissions = append(permissions, selinux.AccessOf(one).Permission)
		onlyReads = onlyReads && selinux.AccessOf(one).OnlyReads()
	}
	script := scriptThatAsks(access.Class, permissions)
	if script == "" || slices.ContainsFunc(append(permissions, access.Target), func(word string) bool { return !typePattern.MatchString(word) }) {
		made.obstacle = "a made-up pod can only read, write or run a file, and list or change a folder; give the real one with --workload"
		return made
	}
	name := cmp.Or(fileNamePattern.FindString(path.Base(access.Path)), access.Class)
	folder := hostFolder + access.Target + "-" + strings.Join(permissions, "-") + "/"
	target := folder + name
	file := File{Mode: "0777", Label: "system_u:object_r:" + access.Target + ":" + cmp.Or(levelPattern.FindString(access.TargetLevel), "s0")}
	if access.Class == "dir" {
		target += "/"
		// Policies differ in which folders' denials they hide, and the reporter's did not hide this one.
		made.ShowsHidden = !made.IsPermissive
	} else {
		file.Content = "#!/bin/sh\n"
	}
	made.node.Files = map[string]File{folder: {Mode: "0755", Label: sharedLabel}, target: file}
	made.node.Module = slices.Concat(made.node.Module, fileType(access.Target))
	if made.IsPermissive {
		made.node.Module = slices.Concat(made.node.Module, onlyLogged(access, permissions))
	}
	made.mountHostFolder(folder, mountFolder)
	runScript(&made.pod.Spec.Containers[0], script, mountFolder+name)
	isHostsSecret := slices.Contains([]string{"shadow_t", "sshd_key_t", "ssh_home_t", "krb5_keytab_t", "selinux_config_t"}, access.Target)
	if !isHostsSecret && (!onlyReads || selinux.RemedyFor(denials[0]).Apply == nil) {
		made.cure = relabel(target, file, onlyReads)
	}
	return made
}

// withSilentDenial hides a file behind a folder with another container's categories, which SELinux denies with no record.
func (made rebuilt) withSilentDenial(access selinux.Access) rebuilt {
	name := cmp.Or(fileNamePattern.FindString(path.Base(access.Path)), "file")
	mount := mountFolder
	if folder := (runtime.Attempt{Path: access.Path}).Folder(); path.IsAbs(folder) && !access.IsIncidental() && !strings.Contains(folder, ":") {
		mount = folder + "/"
	}
	if user, err := strconv.ParseInt(access.User, 10, 32); err == nil {
		made.pod.Spec.SecurityContext.RunAsUser = &user
	}
	folder := hostFolder + "silent/"
	file := File{Mode: "0755", Label: "system_u:object_r:" + sharedLabel + ":s0:c1,c2"}
	made.node.Files = map[string]File{folder: file, folder + name: {Mode: "0644", Label: sharedLabel, Content: "text\n"}}
	made.mountHostFolder(folder, mount)
	runScript(&made.pod.Spec.Containers[0], readScript, mount+name)
	made.details = map[string][]string{selinux.SilentDenial: {mount + name}}
	made.assumption = "with no AVC, the report cannot tell SELinux from the file's modes; here the folder has another container's categories. " +
		"If the pod also fails after setenforce 0, it is the modes"
	made.cure = relabel(folder, file, false)
	return made
}

func (made rebuilt) mountHostFolder(folder, at string) {
	const name = "host"
	made.pod.Spec.Volumes = []corev1.Volume{{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path.Clean(folder)}}}}
	made.pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: name, MountPath: path.Clean(at)}}
}

func relabel(target string, file File, onlyReads bool) *Cure {
	label := sharedLabel
	use := "read and change"
	if onlyReads {
		label = "container_ro_file_t"
		use = "read"
	}
	wanted := "the label " + label
	if strings.Contains(file.Label, ":s0:c") {
		wanted += " with no categories"
	}
	file.Label = "system_u:object_r:" + label + ":s0"
	return &Cure{Files: map[string]File{target: file}, Change: result.Change{
		Kind:      result.NodeSetting,
		Summary:   fmt.Sprintf("give its path on the node %s (on a host: semanage fcontext --add --type %s 'PATH(/.*)?', then restorecon -RF PATH)", wanted, label),
		GivesAway: "Every container that mounts the path may " + use + " it, and a service of the host that needs the old label may lose it.",
	}}
}

// containerType declares a type of container, unless the policy has it.
func containerType(name string) []string {
	lines := []string{fmt.Sprintf("(type %s) (roletype system_r %[1]s)", name)}
	for _, attribute := range []string{"domain", "mcs_constrained_type", "container_domain", "container_system_domain", "container_net_domain", "kubernetes_container_domain", "gauntlet_container"} {
		lines = append(lines, fmt.Sprintf("(optional %s_in_%s (typeattributeset %[2]s (%[1]s)))", name, attribute))
	}
	return lines
}

func fileType(name string) []string {
	return []string{fmt.Sprintf("(type %s) (roletype object_r %[1]s) (typeattributeset file_type (%[1]s))", name)}
}

// onlyLogged keeps a permissive node from also logging what the report does not name. It allows and denies nothing.
func onlyLogged(access selinux.Access, permissions []string) (lines []string) {
	for _, class := range []string{"dir", "file"} {
		others := "(all)"
		if class == access.Class {
			others = "(not (" + strings.Join(sorted.Set(permissions), " ") + "))"
		}
		lines = append(lines, fmt.Sprintf("(dontaudit %s %s (%s %s))", access.Domain, access.Target, class, others))
	}
	return lines
}
