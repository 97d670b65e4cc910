package cisaudit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// demand is a condition on one setting of a component.
type demand struct {
	setting string
	// holds gets "" for a setting that is absent.
	holds func(value string) bool
}

// meets checks every demand on every component. It shows what falls short or, if nothing does, what was found.
func meets(components []component, demands []demand) finding {
	var met, unmet []string
	for _, component := range components {
		for _, demand := range demands {
			value := component.settings[demand.setting]
			seen := demand.setting + "=" + value
			if value == "" {
				seen = "no " + demand.setting
			}
			seen = component.name + " has " + seen
			if demand.holds(value) {
				met = append(met, seen)
			} else {
				unmet = append(unmet, seen)
			}
		}
	}
	if len(unmet) > 0 {
		return judged(false, strings.Join(unmet, "; "))
	}
	return judged(len(met) > 0, strings.Join(met, "; "))
}

func onAPIServer(demands ...demand) check {
	return func(s snapshot) finding { return meets([]component{s.apiServer}, demands) }
}

func onControllerManager(demands ...demand) check {
	return func(s snapshot) finding { return meets([]component{s.controllerManager}, demands) }
}

func onScheduler(demands ...demand) check {
	return func(s snapshot) finding { return meets([]component{s.scheduler}, demands) }
}

func onEtcd(demands ...demand) check {
	return func(s snapshot) finding {
		if s.embedsEtcd {
			return finding{result.NotApplicable, "etcd runs inside gauntlet, and has no flags to read back"}
		}
		return meets([]component{s.etcd}, demands)
	}
}

func onKubelets(demands ...demand) check {
	return func(s snapshot) finding { return meets(s.kubelets, demands) }
}

// orAbsent is for a setting whose default meets the demand.
func (d demand) orAbsent() demand {
	return demand{d.setting, func(value string) bool { return value == "" || d.holds(value) }}
}

func (d demand) negated() demand {
	return demand{d.setting, func(value string) bool { return !d.holds(value) }}
}

func present(setting string) demand {
	return absent(setting).negated()
}

func absent(setting string) demand {
	return equals(setting, "")
}

func equals(setting, wanted string) demand {
	return demand{setting, func(value string) bool { return value == wanted }}
}

func on(setting string) demand {
	return switched(setting, true)
}

func off(setting string) demand {
	return switched(setting, false)
}

func switched(setting string, wanted bool) demand {
	return demand{setting, func(value string) bool {
		parsed, err := strconv.ParseBool(value)
		return err == nil && parsed == wanted
	}}
}

func atLeast(setting string, least int) demand {
	return demand{setting, func(value string) bool {
		number, err := strconv.Atoi(value)
		return err == nil && number >= least
	}}
}

// includes wants any one of the items in a list.
func includes(setting string, items ...string) demand {
	return demand{setting, func(value string) bool {
		return slices.ContainsFunc(strings.Split(value, ","), func(item string) bool { return slices.Contains(items, item) })
	}}
}

func excludes(setting, item string) demand {
	return includes(setting, item).negated()
}

// within wants a list that is not empty and has only allowed items.
func within(setting string, allowed []string) demand {
	return demand{setting, func(value string) bool {
		return !slices.ContainsFunc(strings.Split(value, ","), func(item string) bool { return !slices.Contains(allowed, item) })
	}}
}
