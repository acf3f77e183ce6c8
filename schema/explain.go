package schema

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// Invalid says where and why a value fails its schema. If the value has several faults, the same
// one is reported each time. For a union, it is a fault from the branch that fits the value best.
type Invalid struct {
	// Path is dotted, with "*" for a list index: "content.*.text". It is empty
	// for the value itself. For a missing member it ends in that member's name.
	Path   string
	Reason string
	// Repeated says that the member at Path appears twice, which JSON itself allows.
	Repeated bool
}

func (e *Invalid) Error() string {
	if e.Path == "" {
		return e.Reason
	}
	return clip(e.Path) + ": " + e.Reason
}

// clip makes text from a peer fit on one short line.
func clip(s string) string {
	const width = 100
	var b strings.Builder
	for _, r := range s {
		switch {
		case b.Len() >= width:
			return b.String() + "..."
		case strconv.IsPrint(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// A fault is one leaf of the library's tree of errors.
type fault struct {
	pointer   string // to the value that the library objects to
	member    string // within it, the one that is missing or not allowed
	reason    string
	wrongType bool
	wrongTag  bool // fails const or enum
}

func compareFaults(a, b fault) int {
	return cmp.Or(
		cmp.Compare(strings.Count(a.pointer, "/"), strings.Count(b.pointer, "/")),
		cmp.Compare(a.pointer, b.pointer), cmp.Compare(a.member, b.member), cmp.Compare(a.reason, b.reason))
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (f fault) path() []string {
	steps := strings.Split(f.pointer, "/")[1:]
	for i, step := range steps {
		if plain, err := url.PathUnescape(step); err == nil {
			steps[i] = pointerEscapes.Replace(plain)
		}
	}
	if f.member != "" {
		steps = append(steps, f.member)
	}
	return steps
}

// An explainer picks one fault from the library's errors. Those come in map
// order, and can only be told apart by their text.
type explainer struct{ loosened bool }

// explain returns an *Invalid, or nil if no fault in v is certain.
func (x explainer) explain(failure *jsonschema.ValidationError, v any) error {
	faults := x.faults(failure)
	if len(faults) == 0 {
		return nil
	}
	f := slices.MinFunc(faults, compareFaults)
	steps := f.path()
	for i, step := range steps {
		switch parent := v.(type) {
		case tree:
			v = parent[step]
		case []any:
			steps[i], v = "*", nil
			if n, err := strconv.Atoi(step); err == nil && n >= 0 && n < len(parent) {
				v = parent[n]
			}
		}
	}
	return &Invalid{Path: strings.Join(steps, "."), Reason: clip(f.reason)}
}

func (x explainer) faults(e *jsonschema.ValidationError) []fault {
	says := func(prefix string) bool { return strings.HasPrefix(e.Message, prefix) }
	f := fault{pointer: e.InstanceLocation, reason: e.Message}
	switch {
	case strings.Count(f.pointer, "/") >= maxDepth:
		return nil // about a value that decode left out
	case x.loosened && (says("not failed") || says("valid against") || says("valid must be <=") || says("if-then")):
		return nil // perhaps only because a dropped pattern let something match
	case says("anyOf failed"), says("oneOf failed"):
		return x.bestBranch(e)
	case says("valid must be >="):
		f.reason = "too few items match contains"
	case len(e.Causes) > 0:
		var all []fault
		for _, cause := range e.Causes {
			all = append(all, x.faults(cause)...)
		}
		return all
	case says("missing properties"):
		return eachMember(f, "is missing")
	case says("additionalProperties"):
		return eachMember(f, "is not allowed")
	case says("expected "):
		f.wrongType = true
	case says("value must be one of"), says("enum failed"), says("doesn't validate"), e.Message == "":
		// An enum from link has no message, and leaves a wrapper without causes.
		f.reason, f.wrongTag = "is not one of the allowed values", true
	case says("value must be"), says("const failed"):
		f.wrongTag = true
	}
	return []fault{f}
}

var quotedName = regexp.MustCompile(`'((?:[^'\\]|\\.)*)'`)

// eachMember returns a fault for every name that f's reason quotes.
func eachMember(f fault, reason string) []fault {
	var all []fault
	for _, match := range quotedName.FindAllStringSubmatch(f.reason, -1) {
		name := strings.ReplaceAll(strings.ReplaceAll(match[1], `\'`, `'`), `"`, `\"`)
		if plain, err := strconv.Unquote(`"` + name + `"`); err == nil {
			name = plain
		}
		all = append(all, fault{pointer: f.pointer, member: name, reason: reason})
	}
	if all == nil {
		return []fault{f}
	}
	return all
}

// bestBranch returns the faults of the branch that the sender most likely
// meant: one of the right type, with the right tag, and then the fewest faults.
func (x explainer) bestBranch(union *jsonschema.ValidationError) []fault {
	const wrongTag, wrongType = 1 << 10, 1 << 20
	var best []fault
	least, depth := 0, strings.Count(union.InstanceLocation, "/")
	for i, branch := range union.Causes {
		faults, misfit := x.faults(branch), 0
		for _, f := range faults {
			switch below := strings.Count(f.pointer, "/") - depth; {
			case f.wrongType && below == 0:
				misfit += wrongType
			case f.wrongTag && below <= 1:
				misfit += wrongTag
			case below == 0:
				misfit += 2 // a missing member says more against a branch than a bad one
			default:
				misfit++
			}
		}
		if i == 0 || misfit < least {
			best, least = faults, misfit
		}
	}
	return best
}
