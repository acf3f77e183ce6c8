package testcase

import (
	"reflect"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestSweep(t *testing.T) {
	for _, side := range []schema.Side{schema.Server, schema.Client} {
		methods, options := map[string]bool{}, map[Key]bool{}
		cases := Sweep(side, true, 1)
		for _, c := range cases {
			parsed, err := Parse("sweep", c.Text())
			if err != nil || !reflect.DeepEqual(parsed.Steps, c.Steps) || !reflect.DeepEqual(Decode(c.Encode(), side).Steps, c.Steps) {
				t.Fatalf("no round trip (%v):\n%s", err, c.Text())
			}
			for _, s := range c.Steps {
				methods[s.Method] = methods[s.Method] || s.Is(Drop, "*")
				for _, o := range s.Options {
					options[o.Key] = true
				}
			}
		}
		for _, m := range schema.For(schema.Rev20250618).Methods(side.Other()) {
			if !methods[m.Name] {
				t.Errorf("%s never goes to a %s without its params", m.Name, side)
			}
		}
		if len(options) < 20 || len(cases) > 2000 {
			t.Errorf("%s: %d kinds of option in %d cases", side, len(options), len(cases))
		}
		onStdio := Sweep(side, false, 1)
		for _, c := range onStdio {
			if c.Uses(Listen) || c.Steps[0].Has(Header, Status, SSE) {
				t.Fatalf("needs HTTP:\n%s", c.Text())
			}
		}
	}
}
