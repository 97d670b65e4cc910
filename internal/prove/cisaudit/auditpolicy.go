package cisaudit

import (
	"slices"
	"strings"
)

const (
	auditPolicyFlag = "--audit-policy-file"
	auditLogFlag    = "--audit-log-path"

	levelNone     = "None"
	levelMetadata = "Metadata"
)

// auditPolicy is the part of an audit.k8s.io Policy that decides what is logged.
type auditPolicy struct {
	Rules []auditRule `json:"rules"`
}

type auditRule struct {
	Level           string           `json:"level"`
	Verbs           []string         `json:"verbs"`
	Resources       []auditResources `json:"resources"`
	Users           []string         `json:"users"`
	UserGroups      []string         `json:"userGroups"`
	Namespaces      []string         `json:"namespaces"`
	NonResourceURLs []string         `json:"nonResourceURLs"`
}

type auditResources struct {
	Group         string   `json:"group"`
	Resources     []string `json:"resources"`
	ResourceNames []string `json:"resourceNames"`
}

type auditRequest struct{ verb, group, resource string }

func (p auditPolicy) logsNothing() bool {
	return len(p.Rules) > 0 && !slices.ContainsFunc(p.Rules, func(rule auditRule) bool { return rule.Level != levelNone })
}

// gaps lists what the benchmark wants logged and the policy does not log.
func (p auditPolicy) gaps() []string {
	var gaps []string
	for _, request := range []auditRequest{
		{"get", "", "secrets"},
		{"create", "", "secrets"},
		{"get", "", "configmaps"},
		{"create", "", "pods"},
		{"update", "apps", "deployments"},
		{"create", "", "pods/exec"},
		// Over WebSocket, these are reads.
		{"get", "", "pods/exec"},
		{"get", "", "pods/portforward"},
		{"get", "", "pods/proxy"},
		{"get", "", "services/proxy"},
	} {
		switch level := p.levelOf(request); {
		case level == levelNone:
			gaps = append(gaps, request.verb+" "+request.resource)
		case request.resource == "secrets" && level != levelMetadata:
			gaps = append(gaps, request.verb+" secrets without their content")
		}
	}
	return gaps
}

// levelOf returns the audit level of a request by any user in any namespace, so it skips the rules for certain users, namespaces or names.
func (p auditPolicy) levelOf(request auditRequest) string {
	for _, rule := range p.Rules {
		general := len(rule.Users)+len(rule.UserGroups)+len(rule.Namespaces)+len(rule.NonResourceURLs) == 0
		hasVerb := len(rule.Verbs) == 0 || slices.Contains(rule.Verbs, request.verb)
		if general && hasVerb && (len(rule.Resources) == 0 || slices.ContainsFunc(rule.Resources, request.isAmong)) {
			return rule.Level
		}
	}
	return levelNone
}

func (r auditRequest) isAmong(set auditResources) bool {
	if set.Group != r.group && set.Group != "*" || len(set.ResourceNames) > 0 {
		return false
	}
	resource, subresource, _ := strings.Cut(r.resource, "/")
	return len(set.Resources) == 0 || slices.ContainsFunc(set.Resources, func(pattern string) bool {
		return slices.Contains([]string{r.resource, "*", resource + "/*", "*/" + subresource}, pattern)
	})
}
