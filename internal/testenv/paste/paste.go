// Package paste damages a message in the ways in which people and their tools do, without taking anything out of it.
package paste

import (
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// Damage is one way, and its name.
type Damage struct {
	Name  string
	Apply func(random *rand.Rand, text string) string
}

// Stages lists the ways in the order in which they happen: a program logs the message, a screen wraps it, a tool puts a margin
// before each line, and a person moves it to a ticket.
func Stages() [][]Damage {
	return [][]Damage{carriers(), wraps(), margins(), colours(), quotings(), typography(), lineEnds()}
}

// AtRandom applies one way, or none, from each stage. It also returns their names.
func AtRandom(random *rand.Rand, message string) (text string, names []string) {
	text = message
	for _, stage := range Stages() {
		if random.IntN(3) > 0 {
			damage := stage[random.IntN(len(stage))]
			text = damage.Apply(random, text)
			names = append(names, damage.Name)
		}
	}
	return text, names
}

func plainly(name string, apply func(string) string) Damage {
	return Damage{name, func(_ *rand.Rand, text string) string { return apply(text) }}
}

func asJSON(text string) string {
	encoded, _ := json.Marshal(text) // a string always has a form
	return string(encoded)
}

func carriers() []Damage {
	status := func(name string, scalar func(string) string) Damage {
		return plainly(name, func(text string) string {
			return "  - lastTransitionTime: \"2024-05-06T07:08:09Z\"\n    message: " + scalar(text) + "\n    reason: FailedCreate\n    status: \"True\""
		})
	}
	return []Damage{
		plainly("JSON", func(text string) string { return `{"level":"error","error":` + asJSON(text) + `,"key":"app/web"}` }),
		plainly("JSON in JSON", func(text string) string {
			return `{"log":` + asJSON(`{"error":`+asJSON(text)+`}`) + `,"stream":"stderr"}`
		}),
		plainly("logfmt", func(text string) string { return `level=error msg=` + strconv.Quote(text) + ` key=app/web` }),
		plainly("CSV", func(text string) string { return `Warning,"` + strings.ReplaceAll(text, `"`, `""`) + `",3` }),
		plainly("HTML", func(text string) string { return strings.ReplaceAll(html.EscapeString(text), "\n", "<br>") }),
		plainly("events", func(text string) string {
			return "  Type     Reason  Age  From  Message\n  Warning  Failed  4m    x     " + text + "\n  Normal   Synced  3m    x     Nothing to do"
		}),
		status("YAML in single quotes", func(text string) string {
			lines := strings.Split(strings.ReplaceAll(text, "'", "''"), "\n")
			return "'" + strings.ReplaceAll(atWords(strings.Join(lines, "\n\n"), 70), "\n", "\n      ") + "'"
		}),
		status("YAML in double quotes", func(text string) string {
			return strings.ReplaceAll(atWords(strconv.Quote(text), 70), "\n", "\\\n      \\ ")
		}),
		status("YAML block", func(text string) string { return "|-\n      " + strings.ReplaceAll(text, "\n", "\n      ") }),
	}
}

func atWords(text string, width int) string {
	return eachLine(text, func(line string) string {
		var wrapped strings.Builder
		for len(line) > width {
			space := strings.LastIndexByte(line[:width], ' ')
			if space < len(line)-len(strings.TrimLeft(line, " "))+1 {
				space = width + strings.IndexByte(line[width:], ' ')
				if space < width {
					break
				}
			}
			wrapped.WriteString(line[:space] + "\n")
			line = line[space+1:]
		}
		return wrapped.String() + line
	})
}

func wraps() []Damage {
	width := func(random *rand.Rand) int { return 60 + random.IntN(100) }
	return []Damage{
		{"wrapped at words", func(random *rand.Rand, text string) string { return atWords(text, width(random)) }},
		{"wrapped anywhere", func(random *rand.Rand, text string) string {
			columns := width(random)
			return eachLine(text, func(line string) string {
				var rows []string
				for row := range slices.Chunk([]rune(line), columns) {
					rows = append(rows, string(row))
				}
				return strings.Join(rows, "\n")
			})
		}},
	}
}

func eachLine(text string, change func(string) string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = change(line)
	}
	return strings.Join(lines, "\n")
}

func margins() []Damage {
	var all []Damage
	for _, margin := range [][2]string{
		{"GitHub", "2025-04-09T06:31:0#.11834#2Z "},
		{"gh run view", "test\tRun make\t2025-04-09T06:31:0#.1183402Z "},
		{"Jenkins", "[2025-04-09T06:31:0#.118Z] "},
		{"a runtime's log", "2025-06-02T10:12:4#.390114752Z stderr F "},
		{"the journal", "Mar 04 15:27:4# server-a agent[1984]: "},
		{"Compose", "tests-1  | "},
		{"an unknown tool", "[worker-#] deploy: "},
		{"a border", "│ "},
	} {
		all = append(all, Damage{margin[0], func(random *rand.Rand, text string) string {
			return eachLine("Installing\n"+text, func(line string) string {
				return strings.ReplaceAll(margin[1], "#", strconv.Itoa(random.IntN(10))) + line
			})
		}})
	}
	return append(all, plainly("a box", func(text string) string {
		return "┌──────┐\n" + eachLine(text, func(line string) string { return fmt.Sprintf("│ %-160s │", line) }) + "\n└──────┘"
	}))
}

func colours() []Damage {
	return []Damage{
		plainly("coloured lines", func(text string) string {
			return eachLine(text, func(line string) string { return "\x1b[1;31m" + line + "\x1b[0m" })
		}),
		plainly("coloured by grep", func(text string) string { return strings.ReplaceAll(text, "ed", "\x1b[01;31m\x1b[Ked\x1b[m\x1b[K") }),
	}
}

func quotings() []Damage {
	margin := func(name, margin string) Damage {
		return plainly(name, func(text string) string {
			return "It fails like this:\n\n" + eachLine(text, func(line string) string { return margin + line }) + "\n\n[edit] Any ideas (please)?"
		})
	}
	return []Damage{
		margin("quoted", "> "), margin("quoted twice", "> > "), margin("indented", "    "),
		plainly("fenced", func(text string) string { return "```text\n" + text + "\n```\nNote: it works (mostly) elsewhere." }),
	}
}

func typography() []Damage {
	return []Damage{
		plainly("smart quotes", func(text string) string {
			return strings.NewReplacer(` "`, " “", `"`, "”", ` '`, " ‘", `'`, "’").Replace(text)
		}),
		plainly("no-break spaces", func(text string) string { return strings.ReplaceAll(text, " ", "\u00a0") }),
	}
}

func lineEnds() []Damage {
	return []Damage{plainly("CRLF", func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") })}
}
