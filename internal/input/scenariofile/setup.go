package scenariofile

import (
	"errors"
	"io/fs"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/setup"
)

var (
	accountPattern = regexp.MustCompile(`^[a-z_][a-z0-9_-]{0,31}$`)
	ownerPattern   = regexp.MustCompile(`^\w[\w-]*(?::\w[\w-]*)?$`)
	modePattern    = regexp.MustCompile(`^0?[0-7]?[0-7]{3}$`)
	umaskPattern   = regexp.MustCompile(`^0?[0-7]{2,3}$`)
	booleanPattern = regexp.MustCompile(`^\w+$`)
	labelPattern   = regexp.MustCompile(`^(?:[\w.]+|[\w.]+:[\w.]+:[\w.]+:[\w.,:-]+)$`)
	modulePattern  = regexp.MustCompile(`\.(?:cil|pp|pp\.bz2)$`)
)

// readSetup reads what the case changes on its nodes.
func (r *resolver) readSetup() error {
	node := r.definition.source.Cluster.Node
	wanted := &r.resolved.Setup
	faults := []error{
		eachEntry(node.Users, "users", "{etcd: 976}", r.readUser),
		eachEntry(node.Files, "files", "{/etc/app.conf: {content: text}}", r.readNodeFile),
		eachEntry(node.SELinux.Booleans, "booleans", "{container_use_nfs: true}", r.readBoolean),
		r.readMode(node.SELinux.Mode), r.readDontAudit(node.SELinux.DontAudit),
	}
	for _, module := range node.SELinux.Modules {
		faults = append(faults, r.readModule(module))
	}
	for _, folder := range node.NoExec {
		wanted.NoExec = append(wanted.NoExec, path.Clean(folder.Value))
		faults = append(faults, checkNodePath(yamlfile.Field{Position: folder.Position, Key: folder.Value}))
		if slices.Contains([]string{"/", "/usr", "/opt"}, path.Clean(folder.Value)) {
			faults = append(faults, folder.Errorf("the node's own programs are in %s; name a folder such as /tmp or /var/lib/kubelet", folder.Value))
		}
	}
	if node.Umask.IsSet() {
		mask, _ := strconv.ParseUint(node.Umask.Value, 8, 9)
		wanted.Umask = new(fs.FileMode(mask))
		faults = append(faults, checkPattern(node.Umask, umaskPattern, "a umask", "077"))
	}
	slices.SortFunc(wanted.Files, func(a, b setup.File) int { return strings.Compare(a.Path, b.Path) })
	return errors.Join(faults...)
}

// checkHasSELinux refuses a key that needs the selinux profile. It adds nothing to the error of a profile that failed to resolve.
func (r *resolver) checkHasSELinux(at yamlfile.Position) error {
	if hardening := r.resolved.Profile; !hardening.Has(profile.SELinux) && (len(hardening.Names) > 0 || hardening.PodSecurity != nil) {
		return at.Errorf("this needs SELinux; add selinux to cluster.profile")
	}
	return nil
}

func (r *resolver) readUser(field yamlfile.Field) error {
	if field.Value.Value == "" {
		return field.Errorf("a user has just its number; write it like {etcd: 976}")
	}
	id, err := readNumber(yamlfile.String{Position: field.Position, Value: field.Value.Value}, 0, 0, math.MaxInt32)
	r.resolved.Setup.Users = append(r.resolved.Setup.Users, setup.User{Name: field.Key, ID: id})
	return errors.Join(err, checkPattern(yamlfile.String{Position: field.Position, Value: field.Key}, accountPattern, "a user's name", "etcd"))
}

func (r *resolver) readBoolean(field yamlfile.Field) (err error) {
	if r.resolved.Setup.Booleans == nil {
		r.resolved.Setup.Booleans = map[string]bool{}
	}
	r.resolved.Setup.Booleans[field.Key], err = yamlfile.Decode[bool](field.Value)
	return errors.Join(err, checkPattern(yamlfile.String{Position: field.Position, Value: field.Key}, booleanPattern, "a boolean's name", "container_use_nfs"), r.checkHasSELinux(field.Position))
}

func (r *resolver) readMode(mode yamlfile.String) error {
	if !mode.IsSet() {
		return nil
	}
	if modes := []string{"enforcing", "permissive"}; !slices.Contains(modes, mode.Value) {
		return mode.Wrap(suggest.Unknown("mode", mode.Value, modes))
	}
	r.resolved.Setup.Permissive = mode.Value == "permissive"
	return r.checkHasSELinux(mode.Position)
}

func (r *resolver) readDontAudit(value yamlfile.Node) error {
	if !value.IsSet() {
		return nil
	}
	hides, err := yamlfile.Decode[bool](value)
	r.resolved.Setup.ShowHidden = !hides
	return errors.Join(err, r.checkHasSELinux(value.Position))
}

func (r *resolver) readModule(name yamlfile.String) error {
	module, err := ReadPolicyModule(name.Resolve(name.Value), r.files.read)
	r.resolved.Setup.Modules = append(r.resolved.Setup.Modules, module)
	if err == nil {
		err = setup.CheckModuleNames(r.resolved.Setup.Modules)
	}
	return errors.Join(name.Wrap(err), r.checkHasSELinux(name.Position))
}

// ReadPolicyModule reads a module of SELinux's policy. CIL may be in any encoding that a scenario may.
func ReadPolicyModule(file string, read func(string) ([]byte, error)) (profile.PolicyModule, error) {
	if !modulePattern.MatchString(file) {
		return profile.PolicyModule{}, errors.New(file + " is not a policy module; name a .cil or a .pp file")
	}
	content, err := read(file)
	if err == nil && strings.HasSuffix(file, ".cil") {
		var text string
		text, err = yamlfile.Text(file, content)
		content = []byte(text)
	}
	return profile.PolicyModule{File: file, Content: content}, err
}

func (r *resolver) readNodeFile(field yamlfile.Field) error {
	source, err := yamlfile.Decode[fileSource](field.Value)
	if err != nil {
		return err
	}
	file := setup.File{
		Path: field.Key, Content: []byte(source.Content.Value), KeyPair: source.KeyPair,
		Owner: source.Owner.Value, Mode: source.Mode.Value, Label: source.Label.Value,
	}
	faults := []error{
		checkNodePath(field), source.checkContent(field),
		checkPattern(source.Owner, ownerPattern, "an owner", "etcd, 976 or etcd:etcd"), checkPattern(source.Mode, modePattern, "a mode", "0600"),
		checkPattern(source.Label, labelPattern, "a label", "cert_t or system_u:object_r:cert_t:s0"),
	}
	if source.From.IsSet() {
		file.Content, err = r.files.read(source.From.Resolve(source.From.Value))
		faults = append(faults, source.From.Wrap(err))
	}
	if source.Label.IsSet() {
		faults = append(faults, r.checkHasSELinux(source.Label.Position))
	}
	r.resolved.Setup.Files = append(r.resolved.Setup.Files, file)
	return errors.Join(faults...)
}

func checkNodePath(field yamlfile.Field) error {
	clean := path.Clean(field.Key)
	switch top, _, _ := strings.Cut(strings.TrimPrefix(clean, "/"), "/"); {
	case !path.IsAbs(clean) || clean != strings.TrimSuffix(field.Key, "/"):
		return field.Errorf("%q is not a whole path on the node; write it like /etc/app.conf, or /etc/app/ for a folder", field.Key)
	// On a node in a container, these are the host's.
	case top == "proc" || top == "sys" || top == "dev":
		return field.Errorf("/%s belongs to the kernel; for its settings, use sysctls", top)
	default:
		return nil
	}
}

func (f fileSource) checkContent(field yamlfile.Field) error {
	given := slices.DeleteFunc([]bool{f.Content.IsSet(), f.From.IsSet(), f.KeyPair}, func(isGiven bool) bool { return !isGiven })
	switch {
	case len(given) > 0 && strings.HasSuffix(field.Key, "/"):
		return field.Errorf("a path that ends in a slash is a folder, and has no content; remove one or the other")
	case len(given) > 1:
		return field.Errorf("a file takes only one of content, from and keyPair; set the others to null")
	default:
		return nil
	}
}

// renderStatic returns the case's static pods, which are in kube-system unless they say otherwise.
func (r *resolver) renderStatic() ([]manifest.Object, error) {
	entries := slices.Clone(r.definition.source.Cluster.Node.StaticPods)
	for i := range entries {
		if !entries[i].Namespace.IsSet() {
			entries[i].Namespace.Value = "kube-system"
		}
	}
	step, err := r.render(entries)
	if len(step.Installs) > 0 {
		return nil, entries[0].Position.Errorf("a static pod comes from a manifest; move this entry to deploy")
	}
	pods := step.Deploy
	for i, pod := range pods {
		if pod.GroupKind().String() != "Pod" || pod.Body.GetName() == "" {
			return nil, entries[0].Position.Errorf("a static pod must be a Pod with a name; move %s to deploy", pod.ID())
		}
		pods[i].Static = true
	}
	return pods, err
}
