package testcase

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestFormat2KeepsItsMeaning(t *testing.T) {
	text, c := frozen(t, "v2/builds-up.txt")
	before := []Earlier{
		{200, schema.Rev20251125, []Step{{Send, "tools/call", nil, JSON, `{"name":"look"}`}}},
		{1, schema.Rev20250326, []Step{{Send, "ping", []Option{{Hold, ""}}, Plain, ""}, {Cut, "", []Option{{How, "reset"}}, Plain, ""}}},
		{1, schema.Rev20251125, nil},
	}
	if c.Finds != "request-answered" || c.Tries != 3 || len(c.Steps) != 1 || !reflect.DeepEqual(c.Before, before) {
		t.Errorf("got %+v", *c)
	}
	if got := string(c.Text()); got != text {
		t.Errorf("it is written back as\n%s", got)
	}
	files := testkit.AsSaved(text)
	files["capitals"] = []byte(strings.NewReplacer("before", "Before", "times", "TIMES", "finds request", "Finds Request").Replace(text))
	for name, data := range files {
		if got, err := Parse(name, data); err != nil || !reflect.DeepEqual(got, c) {
			t.Errorf("%s: got %v, error %v", name, got, err)
		}
	}
}

func TestHashCoversOnlyWhatIsPlayed(t *testing.T) {
	_, c := frozen(t, "v2/builds-up.txt")
	_, other := frozen(t, "v2/builds-up.txt")
	other.Finds, other.Tries = "", 0
	if other.Hash() != c.Hash() {
		t.Error("finds or tries changes the hash")
	}
	other.Before[0].Times++
	if other.Hash() == c.Hash() || c.Alone().Hash() == c.Hash() {
		t.Error("the earlier sessions do not change the hash")
	}
}

func TestMutantIsOneSessionOfFormat1(t *testing.T) {
	_, c := frozen(t, "v2/builds-up.txt")
	if text := string(Mutate(rand.New(rand.NewPCG(1, 1)), c, c).Text()); !strings.Contains(text, "\nformat 1\n") {
		t.Errorf("got\n%s", text)
	}
}

func TestRaceOfFormat1IsTriedAgain(t *testing.T) {
	text, c := frozen(t, "v1/race.txt")
	if c.Tries != 8 || c.Finds != "request-answered" {
		t.Errorf("tries %d, finds %q", c.Tries, c.Finds)
	}
	if again, err := Parse("f", c.Text()); err != nil || !reflect.DeepEqual(again, c) {
		t.Errorf("it is written back as\n%s", c.Text())
	}
	for name, steady := range map[string]string{
		"without the note": strings.Replace(text, format1FlakyNote, "", 1),
		"in format 2":      strings.Replace(text, "format 1", "format 2", 1),
	} {
		if got, err := Parse("f", []byte(steady)); err != nil || got.Tries != 0 || got.Finds != "" || got.Hash() != c.Hash() {
			t.Errorf("%s: got %+v, error %v", name, got, err)
		}
	}
}

func TestErrorsOfFormat2NameLineAndCause(t *testing.T) {
	const settings = "-- case --\nformat 2\ntarget server\nrevision 2025-11-25\n"
	const before = settings + "-- before --\n"
	for text, want := range map[string]string{
		"-- case --\nformat 1\ntries 2":             "f:3: this is part of format 2",
		"-- case --\nfinds crash\nformat 1":         "f:3: this is part of format 2",
		strings.Replace(head, "steps", "before", 1): "f:5: this is part of format 2",
		"-- case --\nformat 2\n-- before --":        `f:3: the case section lacks its "target"`,
		settings + "tries 0":                        `f:5: bad tries "0"`,
		settings + "finds crash exit":               "f:5: bad finds",
		settings + "times 2":                        `f:5: unknown setting "times"`,
		settings + "-- steps --\n-- before --":      "f:6: unexpected section",
		before + "times 1,000":                      `f:6: bad times "1,000"`,
		before + "times 2\ntimes 3":                 `f:7: "times" is set twice`,
		before + "revision 2025":                    "f:6: unknown revision",
		before + "send ping\ntimes 2":               `f:7: "times" goes before the steps`,
		before + "call ping":                        "f:6: call does not apply",
		before + "send ping":                        "f:6: not a whole case",
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
