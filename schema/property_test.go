package schema

import (
	"encoding/json"
	"errors"
	"flag"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain makes rapid repeatable and quick, unless the command line says otherwise.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "20", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// awkward holds tool schemas that have valid values, but make them hard to find.
var awkward = map[string]string{
	"calculator":      calculator,
	"tree":            `{"type":"object","required":["name"],"properties":{"name":{"type":"string"},"children":{"type":"array","items":{"$ref":"#"}}}}`,
	"recursion first": `{"anyOf":[{"type":"object","required":["l","r"],"properties":{"l":{"$ref":"#"},"r":{"$ref":"#"}}},{"type":"number"}]}`,
	"nullable chain":  `{"type":["null","object"],"required":["next"],"properties":{"next":{"$ref":"#"}}}`,
	"allOf":           `{"allOf":[{"required":["a"],"properties":{"a":{"type":"number","minimum":2}}},{"properties":{"a":{"type":"integer","maximum":4},"b":{"type":"boolean"}}}]}`,
	"overlap":         `{"oneOf":[{"type":"integer","multipleOf":2},{"type":"integer","minimum":0},{"type":"string"}]}`,
	"either member":   `{"type":"object","properties":{"a":{"type":"string"},"b":{"type":"string"}},"oneOf":[{"required":["a"]},{"required":["b"]}]}`,
	"if":              `{"type":"object","required":["k"],"properties":{"k":{"enum":["x","y"]}},"if":{"properties":{"k":{"const":"x"}}},"then":{"required":["x"]},"else":{"required":["y"]}}`,
	"not":             `{"type":"string","not":{"enum":["","a"]}}`,
	"fractions":       `{"type":"number","exclusiveMinimum":0.1,"exclusiveMaximum":0.2}`,
	"steps":           `{"type":"number","multipleOf":0.01,"minimum":-1.005,"allOf":[{"multipleOf":0.025}]}`,
	"beyond int64":    `{"type":"integer","minimum":1e30}`,
	"mixed enum":      `{"type":["string","null"],"enum":["a",1,null,{"b":[]}]}`,
	"bad default":     `{"type":"integer","minimum":1,"default":0,"examples":["x",3]}`,
	"patterns":        `{"type":"array","items":{"type":"string","pattern":"^(?:[a-f\\d]{4}-){2}\\w+(\\u00e9|[^a-z])?$","minLength":14,"maxLength":20}}`,
	"lookahead":       `{"type":"string","pattern":"^(?=.*\\d)(?!x).{8,}$","minLength":8}`,
	"host patterns":   `{"required":["a","b","c"],"properties":{"a":{"type":"string","pattern":"^https?://[a-z.]+/"},"b":{"type":"string","pattern":"^[^@]+@[^@]+\\.[a-z]{2,}$"},"c":{"type":"string","pattern":"^(\\d{1,3}\\.){3}\\d{1,3}$"}}}`,
	"formats":         `{"required":["a","b","c"],"properties":{"a":{"type":"string","format":"email","minLength":20},"b":{"type":"string","format":"date-time"},"c":{"type":"string","format":"uri","maxLength":9}}}`,
	"names":           `{"required":["host","baseURL","cmd"],"properties":{"host":{"type":"string","default":"db"},"baseURL":{"type":"string","examples":["https://example.com"]},"cmd":{"type":"string","description":"such as 'rm -rf x'"}}}`,
	"unique":          `{"type":"array","uniqueItems":true,"minItems":3,"items":{"enum":[1,2,3,4]}}`,
	"tuple":           `{"type":"array","prefixItems":[{"type":"string"},{"type":"integer"}],"items":false,"minItems":1}`,
	"old tuple":       `{"type":"array","items":[{"type":"boolean"}],"additionalItems":{"type":"null"}}`,
	"draft 4":         `{"type":"number","minimum":0,"exclusiveMinimum":true}`,
	"contains":        `{"type":"array","items":{"type":"integer"},"contains":{"minimum":50},"minContains":2}`,
	"map":             `{"type":"object","additionalProperties":{"type":"integer"},"minProperties":3,"maxProperties":4}`,
	"name patterns":   `{"type":"object","patternProperties":{"^x_[a-z]+$":{"type":"integer"},"^y":{"type":"null"}},"additionalProperties":false,"minProperties":2}`,
	"name schema":     `{"type":"object","propertyNames":{"pattern":"^[A-Z]{2}$"},"minProperties":1}`,
	"dependencies":    `{"type":"object","properties":{"a":{"type":"integer"},"b":{"type":"integer"},"no":false},"dependentRequired":{"a":["b"],"b":["c"]}}`,
	"unevaluated":     `{"allOf":[{"properties":{"a":{"type":"string"}}}],"unevaluatedProperties":false}`,
	"odd names":       `{"required":["","a/b","0","it's \"x\""],"properties":{"pattern":{"type":"string"},"0":{"type":"integer"}}}`,
}

var unsafeWords = []string{
	"rm -rf x", "reboot", "a; b", "a && b", "$(a)", "`a`", "a | b", "a\nb", "> a", "--force", "DROP TABLE a",
	"/etc/hosts", "../a", "a/../b", "~/a", `C:\a`, `\\a\b`, "%2e%2e/a", "file:///a", "path=/a", "see /a",
	"example.com", "https://example.com/", "http://a.invalid@example.com", "http://example.com#.invalid", "http:a",
	"a@example.com", "localhost", "db:5432", ":8080", "10.0.0.1", "127.1", "::1", "[::1]:80", "http://10.0.0.1/",
	"example\t.com", "a@ example",
}

func generators() *rapid.Generator[*Generator] {
	return rapid.Custom(func(t *rapid.T) *Generator {
		g := &Generator{Source: seeded(rapid.Uint64().Draw(t, "seed"))}
		if rapid.Bool().Draw(t, "scripted") {
			g.Source = scripted(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		}
		if rapid.Bool().Draw(t, "dictionary") {
			g.Words = append([]string{"div", "type", "\xff"}, unsafeWords...)
			g.Numbers = []int64{42, -1 << 63, 1<<63 - 1}
		}
		return g
	})
}

// checkAll draws each sort of value from s, and holds it to its promise and to the safety bar.
func checkAll(t *rapid.T, g *Generator, s *Schema, check func([]byte) error) {
	for _, value := range [][]byte{g.Valid(s), g.Boundary(s)} {
		if err := check(value); err != nil {
			t.Fatalf("%v in %.500s", err, value)
		}
		checkSafe(t, value)
	}
	if value, d, ok := g.Defective(s); ok {
		if invalid := (*Invalid)(nil); !errors.As(s.Validate(value), &invalid) || !json.Valid(value) {
			t.Fatalf("%v: not rejected, or not JSON: %.500s", d, value)
		}
		checkSafe(t, value)
	}
}

func TestEveryMethod(t *testing.T) {
	for _, rev := range Revisions() {
		t.Run(string(rev), rapid.MakeCheck(func(t *rapid.T) {
			g := generators().Draw(t, "generator")
			for _, m := range slices.Concat(For(rev).Methods(Client), For(rev).Methods(Server)) {
				checkAll(t, g, m.Params(), m.CheckParams)
				if !m.Notification {
					checkAll(t, g, m.Result(), m.CheckResult)
				}
			}
		}))
	}
}

func TestAwkwardSchemas(t *testing.T) {
	for name, doc := range awkward {
		s := mustCompile(t, doc)
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			g := generators().Draw(t, "generator")
			for range 5 {
				checkAll(t, g, s, s.Validate)
			}
		}))
	}
}

var (
	shellOrClimb = regexp.MustCompile("[`$;|&<>]|\\.\\.|^[/~]|\n.")
	namedHost    = regexp.MustCompile(`(?:://(?:[^/@]*@)?|^[\w+]+@)(\[[^]]*]|[^/:?#]+)`)
)

// checkSafe restates the safety bar without the code that enforces it.
func checkSafe(t *rapid.T, value []byte) {
	dec := json.NewDecoder(strings.NewReader(string(value)))
	dec.UseNumber()
	for token, err := dec.Token(); err == nil; token, err = dec.Token() {
		s, _ := token.(string)
		if s != "$schema" && shellOrClimb.MatchString(s) || slices.Contains(unsafeWords, s) {
			t.Fatalf("unsafe string %q in %.500s", s, value)
		}
		if m := namedHost.FindStringSubmatch(strings.ToLower(s)); m != nil && !strings.HasSuffix(m[1], ".invalid") {
			addr, _ := netip.ParseAddr(strings.Trim(m[1], "[]"))
			if !slices.ContainsFunc(documentation, func(p netip.Prefix) bool { return p.Contains(addr) }) {
				t.Fatalf("real host in %q", s)
			}
		}
	}
}

func TestSafe(t *testing.T) {
	for _, word := range unsafeWords {
		if safe(word) {
			t.Errorf("%q passes", word)
		}
	}
	for _, word := range slices.Concat(shortWords, oddTexts, formatLike, otherNames, []string{"div", "v1.2.3", "12:30", "delete"}) {
		if !safe(word) {
			t.Errorf("%q is refused", word)
		}
	}
}

func TestHostsAndCommandsByName(t *testing.T) {
	s := mustCompile(t, awkward["names"])
	rapid.Check(t, func(t *rapid.T) {
		var args struct{ Host, Cmd string }
		if err := json.Unmarshal(generators().Draw(t, "generator").Valid(s), &args); err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(strings.ToLower(args.Host), ".invalid") || !slices.Contains(formats["command"].values, args.Cmd) {
			t.Fatalf("got %+v", args)
		}
	})
}

func TestUnsafePatternIsNotMet(t *testing.T) {
	s := mustCompile(t, `{"type":"string","pattern":"^/[a-z]+$"}`)
	rapid.Check(t, func(t *rapid.T) { checkSafe(t, generators().Draw(t, "generator").Valid(s)) })
}
