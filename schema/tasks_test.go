package schema

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// officialTasks loads the extension's schema, which lists no methods, and so is given one.
func officialTasks(t *testing.T) (p *Protocol, defs tree) {
	t.Helper()
	dir := os.Getenv("MCP_SPEC_DIR")
	data, err := os.ReadFile(filepath.Join(dir, "ext-tasks", "schema.json"))
	if dir == "" || os.IsNotExist(err) {
		t.Skip("put the schema of modelcontextprotocol/ext-tasks in $MCP_SPEC_DIR/ext-tasks/schema.json to compare with it")
	}
	var root tree
	if err := json.Unmarshal(data, &root); err != nil {
		t.Fatal(err)
	}
	defs = child(root, "$defs")
	defs["ClientRequest"] = tree{"properties": tree{"method": tree{"const": "tasks/get"}}}
	if data, err = json.Marshal(root); err == nil {
		p, err = load(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return p, defs
}

// The official file writes most types out where they are used, so verdicts are compared, and not spellings.
func TestSameVerdictsAsOfficialTasksSchema(t *testing.T) {
	official, defs := officialTasks(t)
	g, compared := &Generator{Source: seeded(1)}, 0
	for name := range defs {
		if !strings.Contains(name, "Task") || name == "TasksExtensionCapability" { // which is an empty object, until it gets settings
			continue
		}
		if _, described := taskEntries()[name]; !described {
			t.Errorf("%s is not described", name)
			continue
		}
		compared++
		pair := []*Schema{Tasks().Definition(name), official.Definition(name)}
		for i := range 16 {
			from, judge := pair[i%2], pair[1-i%2]
			if name == "CreateTaskResult" { // a loaded file generates only complete results
				from, judge = pair[0], pair[1]
			}
			for _, value := range [][]byte{g.Valid(from), g.Boundary(from)} {
				if err := judge.Validate(value); err != nil {
					t.Errorf("%s: %s: %v", name, value, err)
				}
			}
			if value, d, ok := g.Defective(from); ok && judge.Validate(value) == nil {
				t.Errorf("%s: %s passes despite %v", name, value, d)
			}
		}
	}
	if compared < 19 {
		t.Errorf("compared %d definitions, want at least 19", compared)
	}
}

func TestTasksExtension(t *testing.T) {
	const (
		task = `"taskId":"t","createdAt":"","lastUpdatedAt":"","ttlMs":null`
		meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	)
	get, call := Tasks().Method(Client, "tasks/get"), For(Rev20260728).Method(Client, "tools/call")
	for _, test := range []struct {
		check func([]byte) error
		value string
		valid bool
	}{
		{get.CheckParams, `{"taskId":"t",` + meta + "}", true},
		{get.CheckParams, `{"taskId":"t"}`, false},
		{get.CheckResult, `{"resultType":"complete","status":"completed","result":{},` + task + "}", true},
		{get.CheckResult, `{"resultType":"complete","status":"completed",` + task + "}", false},
		{call.CheckResult, `{"resultType":"task","status":"working",` + task + "}", true},
		{call.CheckResult, `{"resultType":"task",` + task + "}", false},
	} {
		if err := test.check([]byte(test.value)); (err == nil) != test.valid {
			t.Errorf("%s: got %v, want valid: %t", test.value, err, test.valid)
		}
	}
	if len(Tasks().Methods(Client)) != 3 || len(Tasks().Methods(Server)) != 1 || For(Rev20260728).Method(Client, "tasks/get") != nil {
		t.Error("the extension's methods are not kept apart from the revision's")
	}
}
