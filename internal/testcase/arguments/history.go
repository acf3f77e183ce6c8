// Package arguments chooses values that get into a server's handlers, and values that hurt once they are in.
// It takes them from earlier calls of the same case, from the user, and from what the server says of its tools.
package arguments

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// A Call is an earlier request that has been answered.
type Call struct {
	// Source is the name of the tool, or else the method.
	Source            string
	Arguments, Result *jsontree.Value
	// Error is the message of a call that failed, whose Result is then nil.
	Error string

	values []found
}

// A History is the calls of one case so far, oldest first.
type History []*Call

// missing stands for a reference that leads nowhere.
const missing = "no-such-value"

// Resolve replaces the references in v. A string that is one reference takes the type of its value.
// safe judges each value, since a result may name a real host or path.
func (h History) Resolve(v *jsontree.Value, safe func(string) bool) {
	v.Walk(func(v *jsontree.Value) {
		text := v.Str()
		if !strings.Contains(text, "${") {
			return
		}
		if reference := testcase.Reference.FindString(text); reference == text {
			*v = *h.valueOf(reference, safe)
			return
		}
		*v = *jsontree.NewString(testcase.Reference.ReplaceAllStringFunc(text, func(reference string) string {
			return plainText(h.valueOf(reference, safe))
		}))
	})
}

func plainText(v *jsontree.Value) string {
	if v.Is(jsontree.String) {
		return v.Str()
	}
	return v.Source()
}

// valueOf returns a string or a number.
func (h History) valueOf(reference string, safe func(string) bool) *jsontree.Value {
	match := testcase.Reference.FindStringSubmatch(reference)
	back, _ := strconv.Atoi(match[2])
	var v *jsontree.Value
	if call := h.succeeded(match[1], back); call != nil {
		root, path, _ := strings.Cut(match[3], "/")
		v = follow(map[string]*jsontree.Value{"arguments": call.Arguments, "result": call.Result}[root], path)
	}
	if v.Is(jsontree.Number) || v.Is(jsontree.String) && !strings.Contains(v.Str(), "${") && safe(v.Str()) {
		return v
	}
	return jsontree.NewString(missing)
}

// succeeded returns the nth latest call of a source that succeeded, counted from 1, or the earliest if there are fewer.
func (h History) succeeded(source string, n int) (call *Call) {
	for _, c := range slices.Backward(h) {
		if c.Source == source && c.Result != nil {
			if call, n = c, n-1; n <= 0 {
				break
			}
		}
	}
	return call
}

// Lacks returns a source that text refers to and that has not succeeded yet, or "".
func (h History) Lacks(text string) string {
	for _, match := range testcase.Reference.FindAllStringSubmatch(text, -1) {
		if h.succeeded(match[1], 1) == nil {
			return match[1]
		}
	}
	return ""
}

// follow goes down a path. Indexes wrap round, so that a case that was found among many items replays among few.
func follow(v *jsontree.Value, path string) *jsontree.Value {
	for segment := range strings.SplitSeq(path, "/") {
		n, err := strconv.Atoi(strings.TrimPrefix(segment, "@"))
		if !strings.HasPrefix(segment, "@") && v.Is(jsontree.String) {
			v = Embedded(v)
		}
		switch {
		case v == nil:
		case segment == "@string":
			v = jsontree.NewString(plainText(v))
		case segment == "@number":
			v, _ = jsontree.Parse(plainText(v))
		case strings.HasPrefix(segment, "@") && err == nil:
			v = jsontree.NewString(wrapping(tokens(v.Str()), n))
		case v.Is(jsontree.Array) && err == nil:
			v = wrapping(v.Items, n)
		default:
			v = v.Get(segment)
		}
	}
	return v
}

func wrapping[T any](items []T, n int) (item T) {
	if len(items) == 0 {
		return item
	}
	return items[(n%len(items)+len(items))%len(items)]
}

// longestRead bounds the text that is searched for values.
const longestRead = 256 << 10

// Embedded returns the JSON object or list that a string holds, or nil.
func Embedded(v *jsontree.Value) *jsontree.Value {
	text := strings.TrimSpace(v.Str())
	if text == "" || text[0] != '{' && text[0] != '[' || len(text) > longestRead {
		return nil
	}
	inner, _ := jsontree.Parse(text)
	return inner
}

// tokens splits prose into words, ids, paths and URIs.
func tokens(text string) (all []string) {
	const longest = 2000
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`,;()[]{}<>=|*", r) }
	for token := range strings.FieldsFuncSeq(text[:min(len(text), longest)], separates) {
		if token = strings.Trim(token, ".:#!?"); token != "" && token != "-" {
			all = append(all, token)
		}
	}
	return all
}
