package peer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/arguments"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// unlisted reports whether a tool name is one that steps use to name no tool at all.
func unlisted(name string) bool { return name == "" || strings.HasPrefix(name, "no-such-") }

// safe reports whether the final bytes of a frame cannot call a barred tool, however
// laxly the target reads them: in any letter case, by either of two duplicates, or
// joined to the broken frames before them.
func (s *session) safe(f frame) bool {
	known := s.p.Profile
	if known.MayCallAll() {
		return true
	}
	for _, o := range f.step.Options {
		name, value, _ := strings.Cut(o.Value, ":")
		if (o.Key == testcase.Header || o.Key == testcase.Extra) && strings.EqualFold(name, "Mcp-Name") {
			if value = strings.TrimSpace(value); known.Tool(value) != nil && !known.MayCall(value) {
				return false
			}
		}
	}
	broken := f.step.Form == testcase.Bytes || f.step.Has(testcase.CutAt)
	if !broken && s.unsafe == "" && !mentionsCall(f.text) {
		return true
	}
	v, err := jsontree.Parse(f.text)
	if err != nil && mentionsCall(s.unsafe+f.text) || err == nil && !callsOnly(v, known) {
		return false
	}
	if broken || s.unsafe != "" {
		const tail = 128 // only so much of what went before can become part of a name
		if s.unsafe += f.text; mentionsCall(s.unsafe) {
			s.unsafe = "tools/call"
		}
		s.unsafe = s.unsafe[max(0, len(s.unsafe)-tail):]
	}
	if f.step.Has(testcase.CutAt) { // it may have stopped anywhere, even inside the name of its method
		s.unsafe += "tools/call"
	}
	return true
}

var unicodeEscape = regexp.MustCompile(`\\u[0-9a-fA-F]{4}`)

// ignorable is what a lax reader may pass over, or lose when it joins lines.
var ignorable = strings.NewReplacer(`\`, "", "\n", "", "\r", "")

func mentionsCall(text string) bool {
	if strings.Contains(text, `\u`) {
		text = unicodeEscape.ReplaceAllStringFunc(text, func(escape string) string {
			r, _ := strconv.ParseUint(escape[2:], 16, 16)
			return string(rune(r))
		})
	}
	if plain := strings.Contains(text, "tools/call"); plain || !strings.Contains(text, "/") {
		return plain
	}
	return strings.Contains(strings.ToUpper(ignorable.Replace(text)), "TOOLS/CALL")
}

// callsOnly reports whether every tools/call in v names a tool that may be called.
func callsOnly(v *jsontree.Value, known *profile.Profile) bool {
	if v.Is(jsontree.Array) {
		return !slices.ContainsFunc(v.Items, func(item *jsontree.Value) bool { return !callsOnly(item, known) })
	}
	if v.Is(jsontree.Opaque) {
		return !mentionsCall(v.Text)
	}
	if !slices.ContainsFunc(members(v, "method"), func(method *jsontree.Value) bool { return mentionsCall(method.Text) }) {
		return true
	}
	for _, params := range members(v, "params") {
		if params.Is(jsontree.Opaque) {
			return false
		}
		names := members(params, "name")
		if params.Is(jsontree.Array) { // JSON-RPC also knows params by position
			names = params.Items
		}
		for _, name := range names {
			barred := false
			name.Walk(func(v *jsontree.Value) { // a lax reader may turn ["x"] or 7 into a string
				text := v.Str()
				if v.Is(jsontree.String) {
					barred = barred || !known.MayCall(text) && (!unlisted(text) || known.Tool(text) != nil)
				} else {
					barred = barred || known.Tool(v.Text) != nil && !known.MayCall(v.Text)
				}
			})
			if barred {
				return false
			}
		}
	}
	return true
}

var separators = strings.NewReplacer("_", "", "-", "")

// members returns every member that a decoder might take for name.
func members(v *jsontree.Value, name string) []*jsontree.Value {
	var found []*jsontree.Value
	for key, member := range v.Members() {
		if strings.EqualFold(separators.Replace(key), name) {
			found = append(found, member)
		}
	}
	return found
}

var (
	hostInText           = regexp.MustCompile(`(?i)(?:\b(?:https?|wss?|ftp|file):/+|^//)([^/?#\s"]*)`)
	bareHost             = regexp.MustCompile(`(?i)^(?:[^@\s]*@)?(?:localhost|(?:[a-z0-9-]+\.)+[a-z0-9-]*inval[a-z0-9-]*)(?::\d+)?$`)
	documentationAddress = regexp.MustCompile(`^(?:(?:192\.0\.2|198\.51\.100|203\.0\.113)\.\d+|\[2001:db8:[0-9a-f:]*\])(?::\d+)?$`)
	shellText            = regexp.MustCompile("\\$\\(|`|[;|&] *[a-zA-Z/]{2,} ")
)

// harmlessHost reports whether every host in text is made up, or one that the target lists itself.
func harmlessHost(text string, known *profile.Profile) bool {
	for _, found := range hostInText.FindAllStringSubmatch(text, -1) {
		host, _, _ := strings.Cut(found[1][strings.LastIndex(found[1], "@")+1:], ":")
		listed := func(uri string) bool { return strings.HasPrefix(uri, found[0]+"/") || uri == found[0] }
		reserved := strings.HasSuffix(host, ".invalid") || documentationAddress.MatchString(found[1])
		if !reserved && !slices.ContainsFunc(known.Resources, listed) && !slices.ContainsFunc(known.Templates, listed) {
			return false
		}
	}
	return true
}

func harmless(text string, known *profile.Profile) bool {
	if !strings.ContainsAny(text, "/\\.`$;|&~") || slices.Contains(known.Resources, text) || arguments.FromUser(known, text) {
		return true
	}
	return harmlessHost(text, known) && !strings.Contains(text, "..") && !shellText.MatchString(text) &&
		!strings.ContainsAny(text[:1], `/\~`) && (!bareHost.MatchString(text) || strings.Contains(text, ".invalid"))
}

// Tame returns a mutated case as the peer plays it, with real hosts, paths out of the working folder
// and shell commands taken out, so that it can be stored as text.
func Tame(c *testcase.Case, known *profile.Profile) *testcase.Case {
	tameAll := func(steps []testcase.Step) []testcase.Step {
		tamed := make([]testcase.Step, len(steps))
		for i, step := range steps {
			tamed[i] = tame(step, known)
		}
		return tamed
	}
	c = c.With(tameAll(c.Steps))
	c.Before = slices.Clone(c.Before)
	for i, earlier := range c.Before {
		c.Before[i].Steps = tameAll(earlier.Steps)
	}
	return c
}

// tame undoes what an engine's byte mutations may have made of the text in a step:
// a real host, a path out of the working folder, or a shell command.
func tame(step testcase.Step, known *profile.Profile) testcase.Step {
	if step.Verb == testcase.Expect { // it was written for another case
		return testcase.Nothing
	}
	tameJSON := func(v *jsontree.Value) {
		v.Walk(func(v *jsontree.Value) {
			if v.Is(jsontree.String) && !harmless(v.Str(), known) {
				*v = *jsontree.NewString("tamed")
			}
			for i, key := range v.Keys {
				if !harmless(key, known) {
					v.Keys[i] = "tamed"
				}
			}
		})
	}
	if v, err := jsontree.Parse(step.Data); err == nil && !step.Form.Generated() {
		before := v.String()
		if tameJSON(v); v.String() != before {
			step.Data = v.String()
		}
	} else if step.Form == testcase.Bytes && slices.ContainsFunc(strings.Split(step.Data, `"`), func(piece string) bool {
		return strings.Contains(piece, `\`) || !harmless(piece, known) // a reader may find JSON in what is not
	}) {
		step.Data = "tamed"
	}
	return step.Without(func(o testcase.Option) bool {
		if _, text, ok := strings.Cut(o.Value, "="); ok && o.Key == testcase.Set {
			v := jsontree.MustParse(text)
			before := v.String()
			tameJSON(v)
			return v.String() != before
		}
		_, value, _ := strings.Cut(o.Value, ":")
		return !harmlessHost(value, known)
	})
}
