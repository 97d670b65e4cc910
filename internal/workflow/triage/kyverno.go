package triage

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/kyverno"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/webhook"
)

var (
	blockedPattern    = regexp.MustCompile(`^(?:resource([\w./-]+?))?` + squash(kyverno.Blocked) + `|^policy([\w./-]+?)forresource(\w+):`)
	celPolicyPattern  = regexp.MustCompile(`Policy([a-z0-9.-]+?)failed:`)
	kyvernoKeyPattern = regexp.MustCompile(`^['"]?([A-Za-z0-9][\w.-]{0,252})['"]?:`)
	// A policy whose action is Audit gives a warning and an event.
	auditedRulePattern = regexp.MustCompile(`^policy([a-z0-9][a-z0-9.-]*)(?:/([\w.-]+?)fail|\.([\w-]+)):([vV]alidation(?:error|failure|rule))`)
)

func (p *passage) kyvernoForms() []form {
	return []form{
		{anchors: []string{kyverno.Domain}, read: p.readKyverno},
		{anchors: []string{squash(kyverno.Blocked)}, read: func(at int) (sighting, bool) { return p.readBlocked(kyverno.Webhook, at, at) }},
		{anchors: []string{"policy"}, read: p.readAuditedRule},
	}
}

func (p *passage) readKyverno(at int) (sighting, bool) {
	name, start, from := p.readDenial(at)
	// These webhooks guard Kyverno's own objects.
	if name == "" || strings.Contains(name, "policy.kyverno") || strings.HasPrefix(name, "kyverno-") {
		return sighting{}, false
	}
	return p.readBlocked(name, start, from)
}

func (p *passage) readBlocked(name string, start, from int) (sighting, bool) {
	s := sighting{start: start}
	isInString := p.isInString(from)
	var reason string
	if match := blockedPattern.FindStringSubmatch(p.ahead(from, lookBack)); match != nil {
		reason = "\n\nresource " + match[1] + " " + kyverno.Blocked + " \n\n"
		if match[2] != "" {
			reason = "\n\npolicy " + match[2] + " for resource " + match[3] + ": \n\n"
		}
		var rules string
		rules, s.end = p.readRules(from+len(match[0]), isInString)
		reason += rules
		s.Cut = rules == ""
	} else {
		s.end = p.endOfText(from, isInString)
		s.isEndGuessed = true
		reason = p.restoreCEL(from, s.end)
	}
	s.Text = webhook.Denial(name, reason)
	s.Cut = s.Cut || reason == "" || strings.HasSuffix(strings.TrimSpace(reason), "...")
	return s.parsedAsRefusal(s.Text)
}

func (p *passage) restoreCEL(from, to int) string {
	var phrases []string
	for _, match := range celPolicyPattern.FindAllStringSubmatch(p.text[from:to], -1) {
		phrases = append(phrases, "Policy "+match[1]+" failed: ")
	}
	return p.restore(from, to, newVocabulary(append(phrases, "; ")...))
}

// readRules rebuilds Kyverno's YAML mapping from policy to rule to text. A paste often loses the indentation,
// so a key is taken for a policy if another key follows it directly.
func (p *passage) readRules(at int, isInString bool) (text string, end int) {
	for hasPolicy := false; ; {
		key, after := p.keyAt(at)
		if key == "" || p.gaps[at].has(fenced) || hasPolicy && p.opensRecord(at) {
			return text, at
		}
		if rule, _ := p.keyAt(after); rule != "" && key == strings.ToLower(key) && !strings.Contains(key, " ") && !hasAnyPrefix(squash(rule), "validationerror", "validationfailure") {
			text += key + ":\n"
			at = after
			hasPolicy = true
			continue
		}
		if !hasPolicy {
			return text, at
		}
		// With no text on its line, this is a policy whose rules are cut off.
		if p.isCutAt(after) || after == len(p.text) || p.gaps[after].has(paragraph|newline) || p.gaps[after].has(broken) && !p.gaps[at].has(indented|spaced) {
			return text + "...", after
		}
		end, goesOn := p.endOfRule(after, isInString)
		text += "  " + key + ": " + strings.ReplaceAll(p.restore(after, end, nil), "\n", "\n    ") + "\n"
		at = end
		if !goesOn {
			return text, at
		}
	}
}

// keyAt returns the YAML key at an offset, and the offset after its colon. A key with spaces counts only at the start of a line.
func (p *passage) keyAt(at int) (key string, after int) {
	match := kyvernoKeyPattern.FindStringSubmatch(p.ahead(at, lookBack))
	if match == nil {
		return "", at
	}
	after = at + len(match[0])
	hasOpenQuote := len(match[0])-len(match[1]) == len(`':`)
	if !p.gaps[after].isGap() || hasOpenQuote || p.spans(at, after, newline|paragraph) {
		return "", at
	}
	for inside := at + 1; inside < after; inside++ {
		switch before := p.gaps[inside]; {
		case p.isOnlySpacedAt(inside) && p.gaps[at].has(broken|newline) && !p.spans(at, after, broken):
			return strings.Trim(p.restore(at, after-1, nil), `'"`), after
		case p.isOnlySpacedAt(inside), before.has(indented) && !before.has(wrapped) && p.text[inside-1] != '-':
			return "", at
		}
	}
	return match[1], after
}

// endOfRule returns where a rule's text ends, and whether a key follows.
func (p *passage) endOfRule(from int, isInString bool) (end int, goesOn bool) {
	limit := p.endOfText(from, isInString)
	isQuoted := hasAnyPrefix(p.text[from:], "'", `"`)
	for at := from + 1; at <= limit && at < len(p.text); at++ {
		before := p.gaps[at]
		isAfterQuote := at > from+1 && strings.ContainsRune(`'"`, rune(p.text[at-1]))
		if !before.isGap() || isQuoted && !isAfterQuote {
			continue
		}
		key, _ := p.keyAt(at)
		opensLine := before.has(newline) || before.has(broken) && !before.has(wrapped)
		isName := key == strings.ToLower(key) && !strings.Contains(key, " ")
		switch {
		case key == "" && isQuoted && opensLine && !before.has(indented|spaced):
			return at, false
		case key == "":
		case at == limit && (!isName || !strings.Contains(key, "-")):
			return at, false
		case isQuoted && (isName || before.has(indented|newline)), isName && (opensLine || strings.Contains(key, "-") && !before.has(wrapped)):
			return at, true
		}
	}
	return limit, false
}

func (p *passage) readAuditedRule(at int) (sighting, bool) {
	if !strings.Contains(p.ahead(at, lookBack), "alidation") {
		return sighting{}, false
	}
	match := auditedRulePattern.FindStringSubmatch(p.ahead(at, lookBack))
	if match == nil {
		return sighting{}, false
	}
	from := at + len(match[0]) - len(match[4])
	s := sighting{start: at, end: p.endOfText(from, false)}
	// The text may quote Pod Security, and that must not be read as a refusal by Pod Security.
	s.isEndGuessed = !strings.Contains(p.text[from:s.end], "ItviolatesPodSecurity")
	completed := webhook.Denial(kyverno.Webhook, fmt.Sprintf("\n%s:\n  %s: ", match[1], match[2]+match[3]))
	s.Text = p.restore(at, s.end, nil)
	return s.parsedAsRefusal(completed)
}
