package scenariofile

import "github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"

// The types in this file are the scenario format, key for key. scenario.schema.json describes the same keys.

const (
	apiVersion = "gauntlet/v1"
	kind       = "Scenario"
)

type scenarioSource struct {
	Position        yamlfile.Position
	APIVersion      yamlfile.String   `yaml:"apiVersion"`
	Kind            yamlfile.String   `yaml:"kind"`
	Name            yamlfile.String   `yaml:"name"`
	Summary         yamlfile.String   `yaml:"summary"`
	Report          yamlfile.String   `yaml:"report"`
	Cluster         clusterSource     `yaml:"cluster"`
	Deploy          []deploySource    `yaml:"deploy"`
	StandIns        []standInSource   `yaml:"standIns"`
	AcceptUnchecked []yamlfile.String `yaml:"acceptUnchecked"`
	Cases           []caseSource      `yaml:"cases"`
}

type caseSource struct {
	Position        yamlfile.Position
	Name            yamlfile.String                  `yaml:"name"`
	Summary         yamlfile.String                  `yaml:"summary"`
	Cluster         clusterSource                    `yaml:"cluster"`
	Deploy          []deploySource                   `yaml:"deploy"`
	StandIns        []standInSource                  `yaml:"standIns"`
	AcceptUnchecked []yamlfile.String                `yaml:"acceptUnchecked"`
	RealImages      bool                             `yaml:"realImages"`
	Expect          yamlfile.OneOrMore[expectSource] `yaml:"expect"`
	Steps           []stepSource                     `yaml:"steps"`
}

type standInSource struct {
	Position yamlfile.Position
	Image    yamlfile.String `yaml:"image"`
	User     yamlfile.String `yaml:"user"`
}

type stepSource struct {
	Name      yamlfile.String `yaml:"name"`
	Deploy    []deploySource  `yaml:"deploy"`
	Patch     patchSource     `yaml:"patch"`
	Delete    deleteSource    `yaml:"delete"`
	Uninstall yamlfile.String `yaml:"uninstall"`
	HelmTest  yamlfile.String `yaml:"helmTest"`
	// Rollback is a release's name, or a rollbackSource.
	Rollback    yamlfile.Node                    `yaml:"rollback"`
	Assert      assertionSource                  `yaml:"assert"`
	Absent      assertionSource                  `yaml:"absent"`
	Probe       probeSource                      `yaml:"probe"`
	Reconfigure reconfigureSource                `yaml:"reconfigure"`
	Expect      yamlfile.OneOrMore[expectSource] `yaml:"expect"`
}

type patchSource struct {
	Position yamlfile.Position
	Object   yamlfile.String `yaml:"object"`
	With     yamlfile.Node   `yaml:"with"`
}

type deleteSource struct {
	Position yamlfile.Position
	Object   yamlfile.String `yaml:"object"`
	PodsOf   yamlfile.String `yaml:"podsOf"`
}

type rollbackSource struct {
	Release  yamlfile.String `yaml:"release"`
	Revision yamlfile.String `yaml:"revision"`
}

type assertionSource struct {
	Object   yamlfile.String `yaml:"object"`
	Objects  yamlfile.String `yaml:"objects"`
	Selector yamlfile.String `yaml:"selector"`
	Count    yamlfile.String `yaml:"count"`
	Has      yamlfile.Node   `yaml:"has"`
	CEL      yamlfile.String `yaml:"cel"`
	Timeout  yamlfile.String `yaml:"timeout"`
}

type probeSource struct {
	Object    yamlfile.String   `yaml:"object"`
	Container yamlfile.String   `yaml:"container"`
	Exec      []yamlfile.String `yaml:"exec"`
	ExitCode  yamlfile.String   `yaml:"exitCode"`
	HTTP      httpSource        `yaml:"http"`
	Log       yamlfile.String   `yaml:"log"`
	Field     yamlfile.String   `yaml:"field"`
	Equals    yamlfile.String   `yaml:"equals"`
	Contains  yamlfile.String   `yaml:"contains"`
	Matches   yamlfile.String   `yaml:"matches"`
	Timeout   yamlfile.String   `yaml:"timeout"`
}

type httpSource struct {
	Position yamlfile.Position
	Scheme   yamlfile.String `yaml:"scheme"`
	Port     yamlfile.String `yaml:"port"`
	Path     yamlfile.String `yaml:"path"`
	Status   yamlfile.String `yaml:"status"`
	From     yamlfile.String `yaml:"from"`
}

// reconfigureSource is the part of clusterSource that can change while a cluster runs.
type reconfigureSource struct {
	Profile          []yamlfile.String `yaml:"profile"`
	ExemptNamespaces []yamlfile.String `yaml:"exemptNamespaces"`
	AdmissionConfig  yamlfile.String   `yaml:"admissionConfig"`
	Rancher          productSource     `yaml:"rancher"`
}

type clusterSource struct {
	Kubernetes       yamlfile.String   `yaml:"kubernetes"`
	Profile          []yamlfile.String `yaml:"profile"`
	ExemptNamespaces []yamlfile.String `yaml:"exemptNamespaces"`
	AdmissionConfig  yamlfile.String   `yaml:"admissionConfig"`
	Policies         []yamlfile.String `yaml:"policies"`
	RKE2             rke2Source        `yaml:"rke2"`
	Rancher          productSource     `yaml:"rancher"`
	// Nodes is a number, or a list of roles.
	Nodes yamlfile.Node `yaml:"nodes"`
	Node  nodeSource    `yaml:"node"`
}

type nodeSource struct {
	Sysctls yamlfile.Node   `yaml:"sysctls"`
	Users   yamlfile.Node   `yaml:"users"`
	Umask   yamlfile.String `yaml:"umask"`
	// Files maps paths to a fileSource.
	Files      yamlfile.Node     `yaml:"files"`
	NoExec     []yamlfile.String `yaml:"noexec"`
	SELinux    selinuxSource     `yaml:"selinux"`
	StaticPods []deploySource    `yaml:"staticPods"`
}

type fileSource struct {
	Content yamlfile.String `yaml:"content"`
	From    yamlfile.String `yaml:"from"`
	KeyPair bool            `yaml:"keyPair"`
	Owner   yamlfile.String `yaml:"owner"`
	Mode    yamlfile.String `yaml:"mode"`
	Label   yamlfile.String `yaml:"label"`
}

type selinuxSource struct {
	Mode      yamlfile.String   `yaml:"mode"`
	Booleans  yamlfile.Node     `yaml:"booleans"`
	DontAudit yamlfile.Node     `yaml:"dontaudit"`
	Modules   []yamlfile.String `yaml:"modules"`
}

type rke2Source struct {
	Version yamlfile.String `yaml:"version"`
	// Config is the name of a file, or a mapping.
	Config     yamlfile.Node `yaml:"config"`
	EtcdUser   yamlfile.Node `yaml:"etcdUser"`
	PreferReal bool          `yaml:"preferReal"`
}

type productSource struct {
	Version yamlfile.String `yaml:"version"`
}

type deploySource struct {
	Position    yamlfile.Position
	Name        yamlfile.String   `yaml:"name"`
	Manifest    yamlfile.String   `yaml:"manifest"`
	Kustomize   yamlfile.String   `yaml:"kustomize"`
	Component   yamlfile.String   `yaml:"component"`
	Chart       yamlfile.String   `yaml:"chart"`
	Repo        yamlfile.String   `yaml:"repo"`
	Release     yamlfile.String   `yaml:"release"`
	ValuesFiles []yamlfile.String `yaml:"valuesFiles"`
	Version     yamlfile.String   `yaml:"version"`
	Values      yamlfile.Node     `yaml:"values"`
	Namespace   yamlfile.String   `yaml:"namespace"`
	Patches     []patchSource     `yaml:"patches"`
	// LastValuesFiles is no key. A matrix's axis sets it, and it wins over the entry's own values.
	LastValuesFiles []yamlfile.String
}

type expectSource struct {
	Position yamlfile.Position
	// When is a conditionSource.
	When       yamlfile.Node     `yaml:"when"`
	State      yamlfile.String   `yaml:"state"`
	Violations []violationSource `yaml:"violations"`
	Workloads  []yamlfile.String `yaml:"workloads"`
	StableFor  yamlfile.String   `yaml:"stableFor"`
	// Warnings are written as violations are, or as plain text.
	Warnings []yamlfile.Node `yaml:"warnings"`
}

type violationSource struct {
	Position   yamlfile.Position
	Source     yamlfile.String   `yaml:"source"`
	Rule       yamlfile.String   `yaml:"rule"`
	Workload   yamlfile.String   `yaml:"workload"`
	Containers []yamlfile.String `yaml:"containers"`
	Message    yamlfile.String   `yaml:"message"`
	Enforced   yamlfile.Node     `yaml:"enforced"`
	Diagnosis  yamlfile.String   `yaml:"diagnosis"`
}

type conditionSource struct {
	Kubernetes yamlfile.String   `yaml:"kubernetes"`
	Profile    []yamlfile.String `yaml:"profile"`
	Components yamlfile.Node     `yaml:"components"`
}
