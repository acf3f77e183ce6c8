package baseline

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/semver"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/rules"
)

//go:embed known.txt
var knownText []byte

// known holds what the project's own targets find, in sections that start with module@version.
var known = sync.OnceValue(func() List {
	list, err := parse("known.txt", knownText)
	if err != nil {
		panic(err)
	}
	return list
})

// listedRelease returns the release whose faults stand for those of sdk: the first
// listed one that is no older, or else the newest. An open fault seldom starts or
// ends with one release, and a user must not be stopped by it.
func listedRelease(sdk string) string {
	module, version, _ := strings.Cut(sdk, "@")
	var listed []string
	for _, e := range known() {
		if v, ok := strings.CutPrefix(e.Section[0], module+"@"); ok {
			listed = append(listed, v)
		}
	}
	if len(listed) == 0 {
		return ""
	}
	semver.Sort(listed)
	if i := slices.IndexFunc(listed, func(v string) bool { return semver.Compare(v, version) >= 0 }); i >= 0 {
		return module + "@" + listed[i]
	}
	return module + "@" + listed[len(listed)-1]
}

// Lists reports whether faults are known of some release of an SDK, given as module@version.
func Lists(sdk string) bool { return listedRelease(sdk) != "" }

// A Policy decides which of a target's findings fail a run.
type Policy struct {
	// Accepted are the entries of the user's baseline that apply to the target.
	Accepted List
	// Strict makes the SDK's known faults fail too.
	Strict bool
	// FailOn is the mildest level that fails; the default is violation.
	FailOn finding.Level
}

// Apply sets Failing, Excuse and Cause.
func (p Policy) Apply(f finding.Finding, target *profile.Profile) finding.Finding {
	if p.FailOn == "" {
		p.FailOn = finding.Violation
	}
	f.Failing, f.Excuse, f.Cause = f.Level.AtLeast(p.FailOn), "", ""
	release := listedRelease(target.SDK)
	keys := append([]finding.Key{f.Key}, rules.AsReencoding(f.Key)...)
	if e, ok := known().For(release, target.Side.String(), string(target.Transport)).Match(keys...); ok {
		f.Cause = strings.Replace(path.Base(release), "@", " ", 1) + ": " + e.Comment
		if f.Level != finding.Crash && !p.Strict {
			f.Failing, f.Excuse = false, finding.SDKFault
		}
	}
	if _, ok := p.Accepted.Match(f.Key); ok {
		f.Failing, f.Excuse = false, finding.Accepted
	}
	return f
}

// Stale returns the accepted entries that none of the findings matches.
func (p Policy) Stale(findings []finding.Finding) List {
	return slices.DeleteFunc(slices.Clone(p.Accepted), func(e Entry) bool {
		return slices.ContainsFunc(findings, func(f finding.Finding) bool { return e.Covers(f.Key) })
	})
}
