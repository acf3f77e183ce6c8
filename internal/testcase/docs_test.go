package testcase

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textfile"
)

func page(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("../../docs/cases.md")
	if err != nil {
		t.Fatal(err)
	}
	lines, err := textfile.Lines("cases.md", data)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(lines, "\n")
}

func TestPageHasEveryWord(t *testing.T) {
	text := page(t)
	words := slices.Concat(verbNames, idWords, shapes, injectionNames, legalFramings, otherFramings)
	for _, spec := range optionSpecs {
		if spec.check != nil && strings.HasPrefix(fmt.Sprint(spec.check("?")), "want one of") {
			for b := range byte(literal) {
				words = append(words, spec.draw(b))
			}
		}
	}
	for _, form := range formNames[Valid:] {
		words = append(words, form+":HEX")
	}
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
		if !strings.Contains(text, "`"+word+"`") {
			t.Errorf("the page lacks %s", word)
		}
	}
}

func TestPageSaysWhereEachOptionApplies(t *testing.T) {
	text := page(t)
	for _, spec := range optionSpecs {
		var verbs []string
		for _, verb := range spec.verbs {
			verbs = append(verbs, verb.String())
		}
		target := "both"
		if i := slices.Index(spec.weight[:], 0); i >= 0 {
			target = sides[1-i].String()
		}
		row := fmt.Sprintf("\\| `%s(=\\S+)?` \\| %s \\| %s \\|", spec.key, strings.Join(verbs, ", "), target)
		if !regexp.MustCompile(row).MatchString(text) {
			t.Errorf("the page lacks the row %s", row)
		}
	}
}

// An example is a whole case, or steps under the name of their target.
func TestPageExamplesParse(t *testing.T) {
	examples := regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(page(t), -1)
	if len(examples) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, example := range examples {
		kind, text := example[1], example[2]
		if kind != "case" {
			text = strings.NewReplacer("server", kind, "format 1", "format 3").Replace(head) + text
		}
		if _, err := Parse("example", []byte(text)); err != nil {
			t.Errorf("%v in\n%s", err, text)
		}
	}
}
