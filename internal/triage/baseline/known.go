package baseline

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/semver"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

//go:embed known.txt
var knownText []byte

// known holds the faults that have been read against the SDKs' source.
var known = sync.OnceValue(func() []knownFault {
	faults, err := parseKnown("known.txt", knownText)
	if err != nil {
		panic(err)
	}
	return faults
})

// A knownFault is an entry under [MODULE@VERSION LABEL...] or [MODULE@FIRST..FIXED LABEL...].
type knownFault struct {
	Entry
	module string
	// seenIn is the one version of a section that gives no range.
	seenIn string
	// first and fixed are the ends of a range. Either may be open.
	first, fixed string
	// labels are the side and the transport that the fault is limited to.
	labels []string
}

func parseKnown(name string, data []byte) ([]knownFault, error) {
	f, err := parse(name, data)
	if err != nil {
		return nil, err
	}
	var faults []knownFault
	for _, e := range f.entries() {
		release, labels, _ := strings.Cut(e.Section, " ")
		module, versions := splitSDK(release)
		fault := knownFault{Entry: e, module: module, labels: strings.Fields(labels)}
		if first, fixed, isRange := strings.Cut(versions, ".."); isRange {
			fault.first, fault.fixed = first, fixed
		} else {
			fault.seenIn = versions
		}
		invalid := func(version string) bool { return version != "" && !semver.IsValid(asSemver(version)) }
		if versions == "" || slices.ContainsFunc([]string{fault.seenIn, fault.first, fault.fixed}, invalid) {
			return nil, fmt.Errorf("%s: bad section [%s]: want MODULE@VERSION or MODULE@FIRST..FIXED first", name, e.Section)
		}
		faults = append(faults, fault)
	}
	return faults, nil
}

// splitSDK splits at the last @, since the name of an npm package may start with one.
func splitSDK(sdk string) (module, version string) {
	if at := strings.LastIndex(sdk, "@"); at > 0 {
		return sdk[:at], sdk[at+1:]
	}
	return sdk, ""
}

// pythonPrerelease matches versions such as 2.0.0rc1 and 2.0.0.dev3.
var pythonPrerelease = regexp.MustCompile(`^(\d+\.\d+\.\d+)\.?((?:a|b|rc|dev)\d.*)$`)

// asSemver spells a version of npm or Python as Go does.
func asSemver(version string) string {
	version, _, _ = strings.Cut(strings.TrimPrefix(version, "v"), ".post")
	return "v" + pythonPrerelease.ReplaceAllString(version, "$1-$2")
}

// CompareVersions orders two releases of a Go, npm or Python package.
func CompareVersions(a, b string) int { return semver.Compare(asSemver(a), asSemver(b)) }

// nearestSeen returns the single version whose faults stand for those of a release: the first
// listed one that is no older, or else the newest. An open fault seldom starts or ends with one release.
func nearestSeen(module, version string) (nearest string) {
	var listed []string
	for _, fault := range known() {
		if fault.module == module && fault.seenIn != "" {
			listed = append(listed, fault.seenIn)
		}
	}
	slices.SortFunc(listed, CompareVersions)
	for _, nearest = range listed {
		if CompareVersions(nearest, version) >= 0 {
			break
		}
	}
	return nearest
}

// rangeHolds takes a version that cannot be read, as that of a local copy, for the newest.
func (k knownFault) rangeHolds(version string) bool {
	if !semver.IsValid(asSemver(version)) {
		return k.fixed == ""
	}
	started := k.first == "" || CompareVersions(version, k.first) >= 0
	return started && (k.fixed == "" || CompareVersions(version, k.fixed) < 0)
}

// faultsOf returns the known faults of the target's release, side and transport.
func faultsOf(target *profile.Profile) (faults []knownFault) {
	module, version := splitSDK(target.SDK)
	nearest := nearestSeen(module, version)
	foreign := func(label string) bool { return label != target.Side.String() && label != string(target.Transport) }
	for _, fault := range known() {
		if fault.module != module || slices.ContainsFunc(fault.labels, foreign) {
			continue
		}
		if fault.seenIn == "" && fault.rangeHolds(version) || fault.seenIn != "" && fault.seenIn == nearest {
			faults = append(faults, fault)
		}
	}
	return faults
}

// lookUp returns the known fault that fits a finding best, or nil.
func lookUp(f finding.Finding, target *profile.Profile) (fault *knownFault, exact bool) {
	faults, key := faultsOf(target), f.Key.WithoutLine()
	if i := slices.IndexFunc(faults, func(k knownFault) bool { return k.Key.Names(key) }); i >= 0 {
		return &faults[i], true
	}
	keys := slices.Concat([]finding.Key{key}, f.FormerKeys, rules.AsReencoding(key))
	if f.TidyExit() { // a program on stdio ends when the SDK ends its only session
		keys = append(keys, finding.NewKey("session-lost", f.Departures...), finding.NewKey("session-closed", f.Departures...))
	}
	for _, key := range keys {
		if i := slices.IndexFunc(faults, func(k knownFault) bool { return k.covers(key) }); i >= 0 {
			return &faults[i], false
		}
	}
	return nil, false
}

// Listed looks a finding up in known.txt, for the SDK release of the target. exact says that its very key is listed.
// covered says that a listed key covers it (see [finding.Key.Covers]), and is true whenever exact is.
func Listed(f finding.Finding, target *profile.Profile) (exact, covered bool) {
	fault, exact := lookUp(f, target)
	return exact, fault != nil
}

// OwnedByList returns f with the SDK as its owner if known.txt covers it, and otherwise the target.
// It is for when the case cannot be tried on a control.
func OwnedByList(f finding.Finding, target *profile.Profile) finding.Finding {
	f.Owner = finding.OwnerTarget
	if _, covered := Listed(f, target); covered {
		f.Owner = finding.OwnerSDK
	}
	return f
}

// Unfixed reports whether known.txt covers a finding in the newest release of the target's SDK.
func Unfixed(f finding.Finding, target *profile.Profile) bool {
	module, _ := splitSDK(target.SDK)
	_, covered := Listed(f, &profile.Profile{Side: target.Side, Transport: target.Transport, SDK: module + "@v999999.0.0"})
	return covered
}

// Explanation returns what known.txt says of a finding, or "".
func Explanation(f finding.Finding, target *profile.Profile) string {
	if fault, _ := lookUp(f, target); fault != nil {
		return fault.Comment
	}
	return ""
}

// cause names the target's SDK, with what is known of its fault, and the release that fixes it if that is known.
func cause(f finding.Finding, target *profile.Profile) (text, fixedBy string) {
	module, version := splitSDK(target.SDK)
	if !strings.HasPrefix(module, "@") { // the last element of a scoped npm name says too little
		_, module = path.Split(module)
	}
	text = strings.TrimSpace(module + " " + version)
	fault, _ := lookUp(f, target)
	if fault == nil {
		return text, ""
	}
	if text += ": " + fault.Comment; fault.fixed != "" {
		text += " (fixed by " + fault.fixed + ")"
	}
	return text, fault.fixed
}
