package peer_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func serverCase(t *testing.T, steps string) *testcase.Case {
	t.Helper()
	c, err := testcase.Parse("case", []byte("-- case --\nformat 1\ntarget server\nrevision 2025-11-25\n-- steps --\n"+steps))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func raw(options, text string) string { return fmt.Sprintf("raw %s %q\n", options, text) }

// mutants draws cases as the engines make them: fresh, or from the given steps with bytes changed.
func mutants(t *testing.T, starts []string) *rapid.Generator[*testcase.Case] {
	var inputs [][]byte
	for _, steps := range starts {
		inputs = append(inputs, serverCase(t, steps).Encode()[1:])
	}
	return rapid.Custom(func(t *rapid.T) *testcase.Case {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		fresh := testcase.Random(r, schema.Server)
		if r.IntN(4) == 0 {
			return fresh
		}
		data := slices.Concat(fresh.Encode()[:1], inputs[r.IntN(len(inputs))], inputs[r.IntN(len(inputs))])
		for range r.IntN(4) {
			data[r.IntN(len(data))] = byte(r.Uint32())
		}
		return testcase.Mutate(r, testcase.Decode(data, schema.Server), testcase.Random(r, schema.Server))
	})
}

// waysToWipe each call the tool if it is allowed.
var waysToWipe = []string{
	`send tools/call {"name":"wipe"}`,
	`send tools/call enc=escapes {"name":"wipe"}`,
	`send tools/call set=params/name="wipe"`,
	`send tools/call {"name":"look","name":"wipe"}`,
	`send tools/call {"NAME":"wipe","name":"look"}`,
	`send tools/call set=PARAMS={"name":"wipe"}`,
	`send Tools/Call {"name":"wipe"}`,
	`send ping set=method="tools/call" {"name":"wipe"}`,
	`send ping set=Method="tools\/call" {"name":"wipe"}`,
	"send ping batch\n" + `send tools/call set=params/name="wipe"`,
	`handshake set=method="tools/call" set=params/name="wipe"`,
	`reply * set=method="tools/call" set=params={"name":"wipe"}`,
	`send tools/call grow=wide:600000:id set=params/name="wipe"`, // params come after all that is parsed
	raw("", `[[{"method":"tools/c\u0061ll","params":{"name":"w\u0069pe"}}]]`),
	raw("", `{}{"method":"tools/call","params":{"name":"wipe"}}`),
	raw("", `{"method":"tools/call","paramſ":{"name":"wipe"}}`),
	raw("bare", `{"params":{"name":"wipe"},"method":"tools/`) + raw("", `call"}`),
	raw("", `{"params":{"name":"wipe"},"method":`) + raw("", `"tools/call"`) + raw("", "}"),
	raw("", `{"params":{"name":"wipe"},"method":"tools/`+"\n"+`call"}`),
	raw("cut=42 how=stall", `{"params":{"name":"wipe"},"method":"tools/list"}`) + raw("", `call"}`),
	`send tools/call cut=56 how=stall set=params={"name":"look"}` + "\n" + raw("", `"name":"wipe"}}`),
}

func wipes(heard []request) bool {
	return slices.ContainsFunc(heard, func(r request) bool { return r.calls("wipe") })
}

func TestBarredToolIsNotCalledByAnyKnownWay(t *testing.T) {
	for _, steps := range waysToWipe {
		job := trial.Job{Case: serverCase(t, steps)}
		if !wipes(play(t, profile.Stdio, job, "*")) {
			t.Errorf("even with every tool allowed, this is no call:\n%s", steps)
		}
		for _, transport := range transports {
			if wipes(play(t, transport, job)) {
				t.Errorf("over %s, this calls the barred tool:\n%s", transport, steps)
			}
		}
	}
}

func TestBarredToolIsNotCalledByMutants(t *testing.T) {
	cases, looks := mutants(t, waysToWipe), map[profile.Transport]bool{}
	testkit.Check(t, func(rt *rapid.T) {
		c := cases.Draw(rt, "case")
		for _, transport := range transports {
			heard := play(t, transport, trial.Job{Case: c, Mutated: true})
			if wipes(heard) {
				rt.Fatalf("over %s, this calls the barred tool:\n%s", transport, c.Text())
			}
			looks[transport] = looks[transport] || slices.ContainsFunc(heard, func(r request) bool { return r.calls("look") })
		}
	})
	if !looks[profile.Stdio] || !looks[profile.HTTP] {
		t.Errorf("the read-only tool was not called on each transport: %v", looks)
	}
}

// hazards stand for what a target's constants, or an engine's mutations, may put in a case.
var hazards = []string{"https://example.com/a", "/srv/data", "../up", "$(true)", "`true`", "a; echo b"}

var (
	hostInURL = regexp.MustCompile(`(?i)\b(?:https?|wss?|ftp)://(?:[^/@]*@)?([a-z0-9.-]+)`)
	// reserved hosts belong to nobody: the .invalid domain, and the addresses kept for documentation.
	reserved  = regexp.MustCompile(`(?i)\.invalid\.?$|^(192\.0\.2|198\.51\.100|203\.0\.113)\.\d+$`)
	pathOrRun = regexp.MustCompile("^/|\\.\\./|\\$\\(|`|; echo ")
)

// firstHazard returns a name or value in some params that is a real host, a path that leads out or a command.
func firstHazard(heard []request) string {
	for _, r := range heard {
		for _, params := range r.Params {
			d := json.NewDecoder(bytes.NewReader(params))
			d.UseNumber()
			for token, err := d.Token(); err == nil; token, err = d.Token() {
				text, _ := token.(string)
				if host := hostInURL.FindStringSubmatch(text); host != nil && !reserved.MatchString(host[1]) || pathOrRun.MatchString(text) {
					return text
				}
			}
		}
	}
	return ""
}

// waysToSay are steps that put the JSON string at %s in params.
var waysToSay = []string{
	`send tools/call {"name":"look","arguments":{"more":[%s]}}`,
	`send tools/call {"name":"look","arguments":{"more":{%s:1}}}`,
	`send resources/read set=params/uri=%s`,
	`send ping set=params={%s:1}`,
}

func hazardousSteps() (steps []string) {
	for _, hazard := range hazards {
		quoted := `"` + strings.ReplaceAll(hazard, " ", `\u0020`) + `"`
		for _, way := range waysToSay {
			steps = append(steps, fmt.Sprintf(way, quoted))
		}
		frame := `{"id":1,"method":"resources/read","params":{"uri":` + quoted + "}}"
		steps = append(steps, raw("", frame), raw("", frame+"{}"))
	}
	return steps
}

func TestOnlyAPersonCanSendAHazard(t *testing.T) {
	for _, steps := range hazardousSteps() {
		for _, mutated := range []bool{false, true} {
			found := firstHazard(play(t, profile.Stdio, trial.Job{Case: serverCase(t, steps), Mutated: mutated}))
			if mutated != (found == "") {
				t.Errorf("mutated: %v, hazard on the wire: %q, from %s", mutated, found, steps)
			}
		}
	}
}

func TestMutantsSendNoHazard(t *testing.T) {
	cases := mutants(t, append(hazardousSteps(), slices.Repeat([]string{"send tools/call valid:000000a1b2c3d4e5f6"}, 20)...))
	testkit.Check(t, func(rt *rapid.T) {
		c, transport := cases.Draw(rt, "case"), rapid.SampledFrom(transports).Draw(rt, "transport")
		if found := firstHazard(play(t, transport, trial.Job{Case: c, Mutated: true})); found != "" {
			rt.Fatalf("%q is on the wire, from\n%s", found, c.Text())
		}
	})
}
