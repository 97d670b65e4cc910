package triage

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
)

var (
	blockedPattern    = regexp.MustCompile(`^(?:resource([\w./-]+?))?wasblockedduetothefollowingpolicies|^policy([\w./-]+?)forresource(\w+):`)
	celPolicyPattern  = regexp.MustCompile(`Policy([a-z0-9.-]+?)failed:`)
	kyvernoKeyPattern = regexp.MustCompile(`^['"]?([A-Za-z0-9][\w.-]{0,252})['"]?:`)
	// A policy whose action is Audit gives a warning and an event.
	auditedRulePattern = regexp.MustCompile(`^policy([a-z0-9][a-z0-9.-]*)(?:/([\w.-]+?)fail|\.([\w-]+)):([vV]alidation(?:error|failure|rule))`)
)

const kyvernoWebhook = "validate.kyverno.svc"

func (p *passage) kyvernoForms() []form {
	return []form{
		{anchors: []string{".kyverno.svc"}, read: p.readKyverno},
		{anchors: []string{"wasblockedduetothefollowingpolicies"}, read: func(at int) (sighting, bool) { return p.readBlocked(kyvernoWebhook, at, at) }},
		{anchors: []string{"policy"}, read: p.readAuditedRule},
	}
}

func (p *passage) readKyverno(at int) (sighting, bool) {
	webhook, start, from := p.readDenial(at)
	// These guard Kyverno's own objects.
	if webhook == "" || strings.Contains(webhook, "policy.kyverno") || strings.HasPrefix(webhook, "kyverno-") {
		return sighting{}, false
	}
	return p.readBlocked(webhook, start, from)
}

func (p *passage) readBlocked(webhook string, start, from int) (sighting, bool) {
	s := sighting{start: start}
	isInString := p.isInString(from)
	var reason string
	if match := blockedPattern.FindStringSubmatch(p.ahead(from, lookBack)); match != nil {
		reason = "\n\nresource " + match[1] + " was blocked due to the following policies \n\n"
		if match[2] != "" {
			reason = "\n\npolicy " + match[2] + " for resource " + match[3] + ": \n\n"
		}
		var rules string
		rules, s.end = p.readRules(from+len(match[0]), isInString)
		reason = reason + rules
		s.Cut = rules == ""
	} else {
		s.end = p.endOfText(from, isInString)
		s.isFree = true
		reason = p.restoreCEL(from, s.end)
	}
	s.Text = fmt.Sprintf("admission webhook %q denied the request: %s", webhook, reason)
	s.Cut = s.Cut || reason == "" || strings.HasSuffix(strings.TrimSpace(reason), "...")
	return s.parsed(rules.FromRefusal(s.Text, release.Version{}), s.Text)
}

func (p *passage) restoreCEL(from, to int) string {
	var phrases []string
	for _, match := range celPolicyPattern.FindAllStringSubmatch(p.text[from:to], -1) {
		phrases = append(phrases, "Policy "+match[1]+" failed: ")
	}
	return p.restore(from, to, newVocabulary(append(phrases, "; ")...))
}

// readRules writes the mapping from policy to rule to text again. Its indentation is the first thing that a paste loses, so a key is a
// policy's if another follows it at once.
func (p *passage) readRules(at int, isInString bool) (text string, end int) {
	for hasPolicy := false; ; {
		key, after := p.keyAt(at)
		if key == "" || p.gaps[at].has(fenced) || hasPolicy && p.opensRecord(at) {
			return text, at
		}
		if rule, _ := p.keyAt(after); rule != "" && key == strings.ToLower(key) && !strings.Contains(key, " ") && !hasAnyPrefix(squash(rule), "validationerror", "validationfailure") {
			text = text + key + ":\n"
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
		text = text + "  " + key + ": " + strings.ReplaceAll(p.restore(after, end, nil), "\n", "\n    ") + "\n"
		at = end
		if !goesOn {
			return text, at
		}
	}
}

// keyAt returns a key and the offset after its colon. One with spaces in it must open a line.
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
	// What it quotes of Pod Security is no refusal by that.
	s.isFree = !strings.Contains(p.text[from:s.end], "ItviolatesPodSecurity")
	completed := fmt.Sprintf("admission webhook %q denied the request: \n%s:\n  %s: ", kyvernoWebhook, match[1], match[2]+match[3])
	s.Text = p.restore(at, s.end, nil)
	return s.parsed(rules.FromRefusal(completed, release.Version{}), completed)
}
