package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func verdict(err error) string {
	if err == nil {
		return "ok"
	}
	if invalid := (*Invalid)(nil); !errors.As(err, &invalid) {
		return "not an *Invalid: " + err.Error()
	}
	return err.Error()
}

func TestUnknownNames(t *testing.T) {
	if For("2020-01-01") != nil {
		t.Error("found an unknown revision")
	}
	p := For(Rev20260728)
	if p.Method(Client, "ping") != nil || p.Method(Server, "tools/call") != nil || len(p.Methods(Client)) != 11 {
		t.Error("2026-07-28 has the wrong methods")
	}
	if p.Definition("Task") != nil || p.Definition("meta") != nil || p.Definition("") != nil {
		t.Error("found a definition that 2026-07-28 lacks")
	}
	if p.Method(Client, "notifications/cancelled").Result() != nil {
		t.Error("a notification has a result")
	}
}

func TestCheckParams(t *testing.T) {
	for _, test := range []struct {
		rev          Revision
		method       string
		params, want string
	}{
		{Rev20250618, "ping", "", "ok"},
		{Rev20250618, "ping", "null", "expected object, but got null"},
		{Rev20250618, "ping", "[]", "expected object, but got array"},
		{Rev20250618, "ping", "{", "not JSON at byte 1"},
		{Rev20250618, "tools/call", "", "params are missing"},
		{Rev20250618, "tools/call", `{}`, "name: is missing"},
		{Rev20250618, "tools/call", `{"name":"a","arguments":{"l":[{"a":1,"\u0061":2}]}}`, "arguments.l.*.a: appears twice"},
		{Rev20250618, "tools/call", `{"name":"a","_meta":{"progressToken":1e9999999}}`, "ok"},
		{Rev20250618, "tools/call", `{"name":"a","_meta":{"progressToken":1e-9999999}}`, "_meta.progressToken: expected string or integer, but got number"},
		{Rev20250618, "prompts/get", `{"name":"a","arguments":{"0":1}}`, "arguments.0: expected string, but got number"},
		{Rev20250618, "logging/setLevel", `{"level":"loud"}`, "level: is not one of the allowed values"},
		{Rev20241105, "resources/read", `{"uri":"users://{id}/profile"}`, "ok"},
		{Rev20260728, "tools/list", `{"_meta":{"io.modelcontextprotocol/protocolVersion":""}}`, "_meta.io.modelcontextprotocol/clientCapabilities: is missing"},
	} {
		var params []byte
		if test.params != "" {
			params = []byte(test.params)
		}
		if got := verdict(For(test.rev).Method(Client, test.method).CheckParams(params)); got != test.want {
			t.Errorf("%s %s %s: got %q, want %q", test.rev, test.method, test.params, got, test.want)
		}
	}
}

func TestCheckResult(t *testing.T) {
	const task = `{"task":{"taskId":"t","status":"working","createdAt":"","lastUpdatedAt":"","ttl":null}}`
	for _, test := range []struct {
		rev          Revision
		from         Side
		method       string
		result, want string
	}{
		{Rev20250618, Client, "tools/call", `{"content":null}`, "content: expected array, but got null"},
		{Rev20250618, Client, "tools/call", `{"content":[{"type":"text"}]}`, "content.*.text: is missing"},
		{Rev20250618, Client, "tools/call", `{"content":[{"type":"audio","text":"a"}]}`, "content.*.data: is missing"},
		{Rev20250618, Client, "resources/read", `{"contents":[{"uri":"a","blob":1}]}`, "contents.*.blob: expected string, but got number"},
		{Rev20250618, Client, "tools/list", `{"tools":[{"name":"a","inputSchema":{"type":"object","properties":{"a":true}}}]}`, "ok"},
		{Rev20250618, Server, "elicitation/create", `{"action":"accept","content":{"a":1.5}}`, "ok"},
		{Rev20250618, Client, "tools/call", task, "content: is missing"},
		{Rev20251125, Client, "tools/call", task, "ok"},
		{Rev20251125, Server, "sampling/createMessage", task, "ok"},
		{Rev20251125, Client, "tools/list", task, "tools: is missing"},
		{Rev20251125, Client, "tools/call", `{"task":{}}`, "task.createdAt: is missing"},
		{Rev20251125, Client, "tools/call", `{"resultType":"input_required"}`, "content: is missing"},
		{Rev20260728, Client, "tools/call", `{"resultType":"input_required","requestState":"s"}`, "ok"},
		{Rev20260728, Client, "tools/call", `{"resultType":"input_required","requestState":1}`, "requestState: expected string, but got number"},
		{Rev20260728, Client, "tools/call", `{"resultType":"an-extension"}`, "ok"},
		{Rev20260728, Client, "tools/call", `{"resultType":"complete"}`, "content: is missing"},
		{Rev20260728, Client, "tools/call", `{"content":[]}`, "resultType: is missing"},
		{Rev20260728, Client, "server/discover", `{"resultType":"complete","ttlMs":0,"cacheScope":"public",
			"supportedVersions":[],"capabilities":{"experimental":{"a":{"b":null,"c":1.5}}}}`, "ok"},
	} {
		// The library's errors come in map order, and the verdict must not.
		for range 5 {
			if got := verdict(For(test.rev).Method(test.from, test.method).CheckResult([]byte(test.result))); got != test.want {
				t.Fatalf("%s %s %s: got %q, want %q", test.rev, test.method, test.result, got, test.want)
			}
		}
	}
}

func TestValidate(t *testing.T) {
	nest := func(n int, core string) string { return strings.Repeat("[", n) + core + strings.Repeat("]", n) }
	const lists = `{"type":"array","items":{"$ref":"#"}}`
	for _, test := range []struct{ schema, value, want string }{
		{`{"$schema":"http://json-schema.org/draft-07/schema#","format":"email","contentEncoding":"base64"}`, `"?"`, "ok"},
		{`{"$schema":"https://drafts.invalid/next","type":"string"}`, `1`, "expected string, but got number"},
		{`{"oneOf":[{"pattern":"^(?!a)"},{"pattern":"^a"}]}`, `"a"`, "ok"},
		{`{"patternProperties":{"(?<=a)b":{}},"additionalProperties":false}`, `{"ab":1}`, "ok"},
		{`{"additionalProperties":false}`, `{"c":1,"b":1,"a\n'":1}`, `a\n': is not allowed`},
		{`{"maxLength":1e300}`, `"a"`, "ok"},
		{`{"type":"integer","minimum":1}`, strings.Repeat("9", 1<<20), "ok"},
		{`{"const":1}`, "1." + strings.Repeat("0", 1000), "ok"},
		{`{"const":0}`, "0e99999999999999999999", "ok"},
		{lists, nest(1<<20, ""), "ok"},
		{lists, nest(2, "1"), "*.*: expected array, but got number"},
		{lists, nest(100, "1 2"), "not JSON at byte 102"},
		{`{"anyOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`, nest(60, ""), "ok"},
	} {
		if got := verdict(mustCompile(t, test.schema).Validate([]byte(test.value))); got != test.want {
			t.Errorf("%s on %.40s: got %q, want %q", test.schema, test.value, got, test.want)
		}
	}
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCompileErrors(t *testing.T) {
	// The file is a good schema, so reading it would make Compile succeed.
	file := "file://" + filepath.ToSlash(writeFile(t, `{}`))
	for doc, want := range map[string]string{
		`{"$ref":"` + file + `"}`:        "reference to another document: file://",
		`{"$ref":"https://a.invalid/s"}`: "reference to another document: https://a.invalid/s",
		`{"$ref":"#/$defs/a"}`:           "#/$defs/a not found",
		`{"$ref":"#"}`:                   "loop",
		`{"type":"text"}`:                "type: ",
		`{"type":`:                       "not JSON",
		`5`:                              "expected object or boolean",
		layers(100, "NEXT", "{}"):        "chain more than 64 deep",
		layers(6000, "NEXT", "{}"):       "more than 5000 parts",
		strings.Repeat(`{"not":`, 100) + "{}" + strings.Repeat("}", 100): "nested more than 64 deep",
	} {
		if _, err := Compile([]byte(doc)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", doc, err, want)
		}
	}
}

func TestLoad(t *testing.T) {
	draft := strings.Replace(string(For(Rev20251125).JSONSchema()), `"tools/call"`, `"tools/run"`, 1)
	p, err := Load(writeFile(t, draft))
	if err != nil {
		t.Fatal(err)
	}
	m := p.Method(Client, "tools/run")
	if p.Revision() != Rev20251125 || m == nil {
		t.Fatalf("got revision %s and method %v", p.Revision(), m)
	}
	if got, want := verdict(m.CheckResult([]byte(`{}`))), "content: is missing"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLoadErrors(t *testing.T) {
	for content, want := range map[string]string{
		"{\n\n\"$defs\": ?}": ":3: not JSON",
		"{\"$defs\": {\n\"A\": {},\n\"B\": {\n\"minItems\": \"1\"}}}": ":4: $defs.B.minItems: expected integer",
		"{\"$defs\": {\n\"A\": {\"$ref\": \"#/$defs/B\"}}}":           ":2: #/$defs/B not found",
		"{\"$defs\": {\n\"A\": {\"$ref\": \"other.json\"}}}":          ":2: reference to another document: other.json",
		"{}":   ":1: not an MCP schema",
		"true": ":1: not an MCP schema",
	} {
		path := writeFile(t, content)
		if _, err := Load(path); err == nil || !strings.HasPrefix(err.Error(), path+want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

// FuzzDecode compares the decoder with encoding/json.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.5e+3,true,null,"\ud83d\ude00\n"],"b":{}}`, `[1,]`, `{"a":1,}`, `01`, `1.`, `"\x"`, "\"\n\"", ` [ ] x`, "1\x00", ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) >= maxDepth {
			t.Skip("long enough to meet a limit")
		}
		_, deepErr := decode([]byte(strings.Repeat("[", 200) + "0," + string(data) + strings.Repeat("]", 200)))
		got, err := decode(data)
		if err != nil && strings.HasSuffix(err.Error(), "appears twice") {
			return
		}
		validInList := json.Valid([]byte(strings.Repeat("[", 200) + "0," + string(data) + strings.Repeat("]", 200)))
		if (err == nil) != json.Valid(data) || (deepErr == nil) != validInList {
			t.Fatalf("%q: decode says %v, and past the depth limit %v", data, err, deepErr)
		}
		// Large exponents and bad UTF-8 are meant to differ.
		if err != nil || largeExponent.Match(data) || !utf8.Valid(data) {
			return
		}
		var want any
		dec := json.NewDecoder(bytes.NewReader(data))
		dec.UseNumber()
		if err := dec.Decode(&want); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q: got %#v, want %#v (%v)", data, got, want, err)
		}
	})
}

var largeExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)
