package arguments

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// A found is a value in an earlier call.
type found struct {
	path  string
	value *jsontree.Value
	// name is that of its member, or the word before it in prose. within is the name of what holds that member.
	name, within []string
	inProse      bool
}

// Limits on what is taken from one call.
const mostValues, mostTokens, longestValue = 80, 24, 400

func (c *Call) found() []found {
	if c.values == nil {
		c.values = []found{}
		c.collect(c.Arguments, found{path: "arguments"})
		for _, member := range []string{"structuredContent", "content", "contents", "resources", "completion"} {
			c.collect(c.Result.Get(member), found{path: "result/" + member})
		}
	}
	return c.values
}

func (c *Call) collect(v *jsontree.Value, at found) {
	at.value = v
	switch {
	case v == nil || len(c.values) >= mostValues:
	case v.Is(jsontree.Number):
		c.values = append(c.values, at)
	case v.Is(jsontree.String):
		c.collectText(at)
	case v.Is(jsontree.Array):
		for _, i := range []int{0, -1, 1}[:min(len(v.Items), 3)] { // the newest item is most often first or last
			c.collect(wrapping(v.Items, i), found{path: at.path + "/" + strconv.Itoa(i), name: at.name, within: at.within})
		}
	case v.Is(jsontree.Object):
		block := strings.HasPrefix(at.path, "result/content") && strings.Count(at.path, "/") == 2
		if !block && len(v.Text) <= longestValue {
			c.values = append(c.values, at)
		}
		for name, member := range v.Members() {
			switch {
			case block && name == "text":
				c.collect(member, found{path: at.path + "/text"})
			case block && name != "uri", strings.ContainsAny(name, `/{}"@\`):
			default:
				c.collect(member, found{path: at.path + "/" + name, name: words(name), within: at.name})
			}
		}
	}
}

func (c *Call) collectText(at found) {
	if inner := Embedded(at.value); inner != nil {
		c.collect(inner, at)
		return
	}
	all := tokens(at.value.Str())
	if len(at.value.Str()) <= longestValue && (at.name != nil || len(all) == 1) {
		c.values = append(c.values, at)
	}
	if len(all) < 2 {
		return
	}
	if at.name != nil { // a word of a title or a body, to search for
		c.values = append(c.values, found{path: at.path + "/@-1", value: jsontree.NewString(all[len(all)-1]), name: words("query")})
		return
	}
	for i, token := range all[:min(len(all), mostTokens)] {
		word := found{path: at.path + "/@" + strconv.Itoa(i), value: jsontree.NewString(token), inProse: true}
		if i > 0 {
			word.within = words(all[i-1])
		}
		if looksLikeID(token) || slices.Contains(word.within, "id") {
			word.name = []string{"id"}
		}
		c.values = append(c.values, word)
	}
}

func looksLikeID(token string) bool {
	return strings.ContainsAny(token, "0123456789") && !strings.ContainsAny(token, ":%") ||
		len(token) >= 8 && strings.Trim(token, "abcdef") == ""
}

// affinity says how likely a value is to be what an argument of that name wants. From strongMatch up, it most likely is.
func (f found) affinity(argument, source []string) (score int) {
	nouns := withoutIDWords(argument)
	bothIDs := isID(argument) && isID(f.name)
	switch {
	case slices.Equal(argument, f.name) && len(nouns) > 0:
		score = 8
	case bothIDs && len(nouns) > 0 && len(withoutIDWords(f.name)) > 0 && shared(nouns, f.name) == 0:
		score = 4 // a bookId is seldom a loanId, but a noteId may well be a parentId
	case slices.Equal(argument, f.name), bothIDs:
		score = 6
	case shared(argument, f.name) > 0:
		score = 4
	case isID(f.name) && !f.inProse, slices.Contains(f.name, "name"):
		score = 2
	}
	if shared(nouns, source)+shared(nouns, f.within)+shared(nouns, f.name) > 0 {
		score += 3
	}
	return score + 1
}

const strongMatch = 4

var idWords = []string{"id", "uuid", "key", "handle", "token", "ref", "slug", "code", "number"}

func isID(name []string) bool { return len(name) > 0 && slices.Contains(idWords, name[len(name)-1]) }

// withoutIDWords leaves of a name such as bookId what it is the id or the name of.
func withoutIDWords(name []string) []string {
	return slices.DeleteFunc(slices.Clone(name), func(word string) bool { return slices.Contains(idWords, word) || word == "name" })
}
