package arguments

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// This file has the values that do not come from an earlier call.

// freshWord matches what FreshWord makes.
var freshWord = regexp.MustCompile(`mf[a-z]{5}q`)

// FreshWord returns a name that nothing has yet.
func FreshWord(r *rand.Rand) string {
	word := []byte("mf-----q")
	for i := 2; i < 7; i++ {
		word[i] = byte('a' + r.IntN(26))
	}
	return string(word)
}

// IsFresh reports whether text is a fresh word.
func IsFresh(text string) bool { return text != "" && freshWord.FindString(text) == text }

// FreshWords returns the fresh words in text.
func FreshWords(text string) []string { return freshWord.FindAllString(text, -1) }

// Traceable counts the values in params by which a call can be tied to others: fresh words and references.
func Traceable(params string) int {
	return len(freshWord.FindAllString(params, -1)) + 2*len(testcase.Reference.FindAllString(params, -1))
}

// Refresh replaces the fresh words in text, so that a call which made something can make another.
func Refresh(text string, r *rand.Rand) string {
	return freshWord.ReplaceAllStringFunc(text, func(string) string { return FreshWord(r) })
}

// HurtingTexts are names that objects inherit, text whose length changes with its case, and broken patterns and templates.
var HurtingTexts = []string{
	"", "constructor", "__proto__", " ",
	strings.Repeat("İ", 60) + " end", strings.Repeat("Ⱥ", 120) + " end", "ßß ﬃ end",
	"(", "[a-", "{0} %d {", "a",
}

// Hurting returns values of the same type as v that handlers often forget.
func Hurting(v *jsontree.Value) (values []*jsontree.Value) {
	var texts []string
	switch v.Kind {
	case jsontree.String:
		for _, text := range HurtingTexts {
			values = append(values, jsontree.NewString(text))
		}
	case jsontree.Number:
		texts = []string{"0", "-1", "1", "2", "1000"}
	case jsontree.Bool:
		texts = []string{strconv.FormatBool(v.Text != "true")}
	case jsontree.Object:
		texts = []string{"{}"}
	case jsontree.Array:
		if texts = []string{"[]"}; len(v.Items) > 0 {
			first := v.Items[0].String()
			texts = append(texts, "["+first+"]", "["+first+","+first+"]")
		}
	}
	for _, text := range texts {
		values = append(values, jsontree.MustParse(text))
	}
	return values
}

// Mismatches returns runs of n characters that end in another, on which a pattern may backtrack without end.
func Mismatches(n int) []string {
	return []string{strings.Repeat("a", n) + "!", strings.Repeat("1", n) + "!", "a" + strings.Repeat(" ", n) + "!"}
}

var (
	quoted       = regexp.MustCompile("\"([^\"\n]{1,100})\"|`([^`\n]{1,100})`|\\B'([^'\n]{1,100})'\\B")
	introduction = regexp.MustCompile(`(?i)(?:(?:must be |expected )?one of|e\.g\.|such as|for example|like|did you mean|must be|` +
		`expected|examples?|` +
		`(?:valid|allowed|available|supported|known)(?: \w+)?(?: are|:))[:,]? +\[?([^\n)\]]{1,300})`)
	listSeparator = regexp.MustCompile(`,? +(?:or|and) +| *[,|] *`)
)

// Mentioned returns the values that a description or an error message quotes, lists or gives as examples.
func Mentioned(text string) (values []string) {
	const most = 24
	text = text[:min(len(text), 2000)]
	for _, match := range introduction.FindAllStringSubmatch(text, -1) {
		list, _, _ := strings.Cut(match[1], ". ")
		for _, item := range listSeparator.Split(list, most) {
			values = append(values, strings.Trim(item, " .?\"'`"))
		}
	}
	for _, match := range quoted.FindAllStringSubmatch(text, most) {
		values = append(values, match[1]+match[2]+match[3])
	}
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" || freshWord.MatchString(value) })
}

// byKind holds samples for the kinds of text that JSON Schema has no format for, by a word of the argument's name or description.
var byKind = []struct {
	word    string
	samples []string
}{
	{"sql", []string{"SELECT 1", "CREATE TABLE IF NOT EXISTS mcpfuzz (a TEXT)"}},
	{"date", []string{"2024-02-29", "2024-01-01", "2030-12-31", "2024-02-29T12:00:00Z"}},
	{"iso", []string{"2024-02-29", "2024-02-29T12:00:00Z", "2030-01-01T00:00:00Z"}},
	{"time", []string{"12:00", "2024-02-29T12:00:00Z"}},
	{"timezone", []string{"UTC", "Europe/Paris"}},
	{"json", []string{`{"a":1}`, `[1,2]`, `{}`}},
	{"csv", []string{"a,b", "1,2"}},
	{"currency", []string{"USD", "EUR"}},
	{"expression", []string{"1+2", "1/0"}},
}

var pathWords = strings.Fields("path file filename filepath dir directory folder source src destination dest")

// FromUser reports whether text is in the user's own examples or values, which need not meet the bar for generated ones.
func FromUser(p *profile.Profile, text string) (found bool) {
	for _, byName := range []map[string][]string{p.Examples, p.Values} {
		for _, values := range byName {
			for _, value := range values {
				jsontree.MustParse(value).Walk(func(v *jsontree.Value) { found = found || v.Str() == text })
			}
		}
	}
	return found
}

// Names returns the member names of a path, without the list indexes.
func Names(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(segment string) bool { return strings.Trim(segment, "0123456789") == "" })
}
