package triage_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

// policy is followed by a reason of any wording, so it shows what becomes of a text.
const policy = `ValidatingAdmissionPolicy 'a' with binding 'b' denied request: `

func messages(t testing.TB, source io.Reader) []triage.Message {
	t.Helper()
	found, err := triage.Scan(source, nil)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return found.Messages
}

func texts(t *testing.T, text string) (all []string) {
	t.Helper()
	for _, message := range messages(t, strings.NewReader(text)) {
		all = append(all, message.Text)
	}
	return all
}

func expectReasons(t *testing.T, reasons map[string]string) {
	t.Helper()
	for pasted, want := range reasons {
		expectTexts(t, map[string]string{policy + pasted: policy + want})
	}
}

func TestCharactersAreMadePlain(t *testing.T) {
	expectReasons(t, map[string]string{
		"use «a» or ‹b› or ‘c’":            `use "a" or ‹b› or 'c'`,
		"set —flag, non‑root, a ≠ b":       "set --flag, non-root, a != b",
		"zero\u200bwidth\u2003and↩ more":   "zerowidth and more",
		"a \x93page\x94 of caf\xe9":        "a page of caf",
		"lost \ufffd letter":               "lost \ufffd letter",
		"^[[31mred␛[0m and \\033[1mbold":   "red and bold",
		"lost [31mescape[0m of a[1] [b]":   "lost escape of a[1] [b]",
		"a \x1b]8;;http://x\alink\x1b(B b": "a link b",
		"wrapped \x1b[1;\n31mcolour":       "wrapped colour",
		"in a box ¦":                       "in a box",
		"an end in code`":                  "an end in code",
	})
}

func TestEscapesAreUndone(t *testing.T) {
	expectReasons(t, map[string]string{
		`a \u003cb\u003e \u0026 \x27c\x22`:         `a <b> & 'c"`,
		`one\ntwo\u000athree&#10;four`:             "one\ntwo\nthree\nfour",
		`a\tb\rc\u0020d&nbsp;e`:                    "a b c d e",
		`snake\_case and a last\`:                  "snake_case and a last",
		"shell \\\n  next and \\ the rest":         "shell next and the rest",
		"&amp;lt;b&gt; &made; up & R&D":            "<b> &made; up & R&D",
		"<b>bold</b> <span class=x>s</span> <web>": "bold s <web>",
		"one<br/>two<br\n>three":                   "one\ntwo\nthree",
		"**strong** and a * star":                  "strong and a * star",
		`name ""web"" is ''odd''`:                  `name "web" is 'odd'`,
		`group "" and '' or x="", " "y`:            `group "" and '' or x="", " "y`,
		`inches 5""x and (""a"") ""`:               `inches 5""x and ("a") ""`,
	})
}

func TestALineEndBecomesASpaceUnlessItIsInsideAWord(t *testing.T) {
	edge := strings.Repeat("x", len(policy))
	expectReasons(t, map[string]string{
		"two\nwords":                          "two words",
		"uid 10\n00 or 1\nx or y\n2":          "uid 1000 or 1 x or y 2",
		"in (\na/\nb=\nc\n) d\n, e":           "in (a/b=c) d, e",
		"non-\nroot -\nyes":                   "non-root - yes",
		"name \"we\nb\" and \"two\nof us\"":   `name "web" and "two of us"`,
		"name \"a!\nb\"":                      `name "a! b"`,
		"ab\n" + edge + "cd\nef":              "ab" + edge + "cdef",
		"ab\n " + edge + "c\nef":              "ab " + edge + "cef",
		"ab\n" + edge + "cd\n" + edge + "efg": "ab" + edge + "cd " + edge + "efg",
		"ab\nshort\nlines\nend":               "ab short lines end",
	})
}

func TestFreeTextEndsWhereSomethingElseBegins(t *testing.T) {
	expectReasons(t, map[string]string{
		"no\n\nThanks":                      "no",
		"no\n```\n  code":                   "no",
		"no\n{noformat}\nThanks":            "no",
		"no\n+------+\nThanks":              "no",
		"no\n\n   folded":                   "no folded",
		"no\n- or less":                     "no - or less",
		"no\n$ ls":                          "no",
		"no\npod/web created":               "no",
		"no\nE0612 next":                    "no",
		"no\n{\"level\":1}":                 "no",
		"not:\n{\"level\":1}":               `not: {"level":1}`,
		"not:\nError again":                 "not:",
		"a validation\nerror: no":           "a validation error: no",
		"no Error here":                     "no Error here",
		"\nError prone":                     "Error prone",
		`no admission webhook "x" is down`:  "no",
		`the label "a" is lost", "key": "b`: `the label "a" is lost", "key": "b`,
	})
	NewWithT(t).Expect(texts(t, `{"error":"pods \"a\" is invalid: : `+policy+`not \"b\" or \u0022c\u0022","key":"x"}`)).To(ConsistOf(policy + `not "b" or "c"`))
}

func TestMarginsAreTakenOff(t *testing.T) {
	for _, margin := range []string{
		"2025-04-09 06:31:02 UTC ", "2025-04-09T06:31:02+02:00 host-a kernel: ", "06:31:02 ", "[  12.345] ", "[Mon Jun  2 10:12:48 2025] ", "build\tstep\t2025-04-09T06:31:02Z ",
		"##[error]", "::error::", "[pod/web/main] ", "#12 3.45 ", "remote: ", "==> box.a: ", "web | ", "# ", "// ", ">", "¦ ", "task-1> ", "app web-7d9c5 main ",
	} {
		t.Run(margin, func(t *testing.T) {
			NewWithT(t).Expect(texts(t, margin+"start\n"+margin+policy+"one\n"+margin+"two\n"+strings.TrimSpace(margin)+"\n"+margin+"Thanks")).To(ConsistOf(policy + "one two"))
		})
	}
	expectReasons(t, map[string]string{
		"\nnote: one\nnote: two":                "note: one note: two",
		"\nkey-1: one\nkey-2: two":              "key-1: one key-2: two",
		"\nkey-1:one\nkey-1:two":                "key-1:one key-1:two",
		"at\n12:30 or\n[1] later":               "at 12:30 or [1] later",
		"\n[w-1] a\n[w-1] b.c: d\n[w-1] b.c: e": "[w-1] a b.c: d b.c: e",
	})
}

func TestEveryEncodingAndLineEndGivesTheSameLines(t *testing.T) {
	const text = "Hello é.\n\n" + policy + "one\ntwo\n\nBye."
	saved := map[string]string{"LF": text, "a BOM": "\ufeff" + text}
	for name, end := range map[string]string{"CRLF": "\r\n", "CR": "\r", "converted twice": "\r\r\n"} {
		saved[name] = strings.ReplaceAll(text, "\n", end)
	}
	for name, order := range map[string]unicode.Endianness{"UTF-16LE": unicode.LittleEndian, "UTF-16BE": unicode.BigEndian} {
		saved[name], _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	}
	for name, content := range saved {
		for _, source := range []io.Reader{strings.NewReader(content), iotest.OneByteReader(strings.NewReader(content))} {
			NewWithT(t).Expect(messages(t, source)).To(ConsistOf(And(HaveField("Text", policy+"one two"), HaveField("Line", 3), HaveField("EndLine", 4))), name)
		}
	}
}

func TestALongLineIsOneLine(t *testing.T) {
	const reason = "“quoted” | > \x1b[31mred\x1b[0m "
	found := messages(t, strings.NewReader(policy+strings.Repeat(reason, 900)+"end\n\n"+psa+nonRoot))
	NewWithT(t).Expect(found).To(HaveExactElements(
		And(HaveField("Text", policy+strings.Repeat(`"quoted" | > red `, 900)+"end"), HaveField("EndLine", 1)), HaveField("Line", 3)))
}

func TestASourceThatBreaksIsAnError(t *testing.T) {
	broken := errors.New("broken")
	NewWithT(t).Expect(triage.Scan(io.MultiReader(strings.NewReader(psa+nonRoot), iotest.ErrReader(broken)), nil)).Error().To(MatchError(broken))
}

// A reader that gives one line at a time is as idle as a terminal.
func TestOnlyWholeMessagesAreReportedEarly(t *testing.T) {
	var lines []io.Reader
	for _, line := range []string{psa + escalates[:60] + "...", "open /a: permission denied", eacces, avc, psa + nonRoot} {
		lines = append(lines, strings.NewReader(line+"\n\n"))
	}
	early := map[string]bool{}
	_, err := triage.Scan(io.MultiReader(lines...), func(message triage.Message) { early[message.Text] = len(message.Violations) > 0 })
	NewWithT(t).Expect(early, err).To(Equal(map[string]bool{avc: true, psa + nonRoot: true}))
}
