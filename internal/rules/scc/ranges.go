package scc

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The annotations of a namespace.
const (
	UsersAnnotation  = "openshift.io/sa.scc.uid-range"
	groupsAnnotation = "openshift.io/sa.scc.supplemental-groups"
	LevelAnnotation  = "openshift.io/sa.scc.mcs"
)

// Ranges are the identities that a namespace has for its pods.
type Ranges struct {
	Users IDRange
	// Groups is never empty.
	Groups []IDRange
	Level  string
}

var (
	blockPattern = regexp.MustCompile(`^(\d+)([/-])(\d+)$`)
	levelPattern = regexp.MustCompile(`^s\d+(?::c\d+(?:[,.]c\d+)*)?$`)
)

// ReadRanges reads a namespace's annotations. The error names each that is missing or wrong.
func ReadRanges(annotations map[string]string) (Ranges, error) {
	var faults []error
	check := func(key string, isValid bool, example string) {
		if value, given := annotations[key]; !given && key != groupsAnnotation {
			faults = append(faults, errors.New("unable to find annotation "+key))
		} else if given && !isValid {
			faults = append(faults, fmt.Errorf("metadata.annotations[%s]: Invalid value: %q: write it like %s", key, value, example))
		}
	}
	ranges := Ranges{Level: annotations[LevelAnnotation]}
	check(LevelAnnotation, levelPattern.MatchString(ranges.Level), "s0:c15,c5")
	var isValid bool
	ranges.Users, isValid = readBlock(annotations[UsersAnnotation])
	check(UsersAnnotation, isValid, "1000220000/10000, for the first id and their number")

	groups, given := annotations[groupsAnnotation]
	if !given {
		groups = annotations[UsersAnnotation]
	}
	allValid := true
	for text := range strings.SplitSeq(groups, ",") {
		block, isValid := readBlock(text)
		ranges.Groups = append(ranges.Groups, block)
		allValid = allValid && isValid
	}
	check(groupsAnnotation, allValid, "1000220000/10000, with commas between blocks")
	return ranges, errors.Join(faults...)
}

func readBlock(text string) (IDRange, bool) {
	match := blockPattern.FindStringSubmatch(text)
	if match == nil {
		return IDRange{}, false
	}
	first, firstErr := strconv.ParseUint(match[1], 10, 32)
	second, secondErr := strconv.ParseUint(match[3], 10, 32)
	block := IDRange{int64(first), int64(second)}
	if match[2] == "/" {
		block.Max += block.Min - 1
	}
	return block, cmp.Or(firstErr, secondErr) == nil && block.Min <= block.Max && block.Max <= math.MaxUint32
}

// Annotate adds the annotations that a namespace lacks, with the values that OpenShift gives to its namespace number block.
func Annotate(annotations map[string]string, block int) map[string]string {
	const firstID, ids, levels = 1_000_000_000, 10_000, 5
	// Pairs of categories are numbered in the order c1,c0 and c2,c0 and c2,c1.
	high := 1
	low := block * levels
	for ; low >= high; high++ {
		low -= high
	}
	users := cmp.Or(annotations[UsersAnnotation], fmt.Sprintf("%d/%d", firstID+block*ids, ids))
	all := map[string]string{UsersAnnotation: users, LevelAnnotation: fmt.Sprintf("s0:c%d,c%d", high, low)}
	if _, isValid := readBlock(users); isValid {
		all[groupsAnnotation] = users
	}
	maps.Copy(all, annotations)
	return all
}

// Move shifts the ids and the level of an admitted pod from these ranges to another namespace's, and removes its choice of SCC.
func (r Ranges) Move(pod *corev1.Pod, to Ranges) {
	delete(pod.Annotations, ChosenAnnotation)
	delete(pod.Annotations, RequiredAnnotation)
	move := func(id *int64, from []IDRange, to IDRange) {
		for _, block := range from {
			if id != nil && block.has(*id) {
				*id = min(to.Min+*id-block.Min, to.Max)
				return
			}
		}
	}
	moveIdentity := func(user *int64, options *corev1.SELinuxOptions) {
		move(user, []IDRange{r.Users}, to.Users)
		if options != nil && sameLevel(options.Level, r.Level) {
			options.Level = to.Level
		}
	}
	if context := pod.Spec.SecurityContext; context != nil {
		moveIdentity(context.RunAsUser, context.SELinuxOptions)
		move(context.FSGroup, r.Groups, to.Groups[0])
		for i := range context.SupplementalGroups {
			move(&context.SupplementalGroups[i], r.Groups, to.Groups[0])
		}
	}
	for _, container := range containersOf(pod) {
		if context := container.SecurityContext; context != nil {
			moveIdentity(context.RunAsUser, context.SELinuxOptions)
		}
	}
}
