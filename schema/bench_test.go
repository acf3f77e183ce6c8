package schema

import "testing"

// BenchmarkFirstUse measures what each new process pays.
func BenchmarkFirstUse(b *testing.B) {
	g := Generator{Source: seeded(1)}
	for b.Loop() {
		p := describe(Rev20251125, editionOf(Rev20251125))
		for _, name := range []string{"initialize", "tools/list", "tools/call", "ping"} {
			m := p.Method(Client, name)
			if m.CheckParams(g.Valid(m.Params())) != nil || m.CheckResult(g.Valid(m.Result())) != nil {
				b.Fatal("generated an invalid message")
			}
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	for b.Loop() {
		mustCompile(b, calculator)
	}
}

func BenchmarkGenerate(b *testing.B) {
	g, call := Generator{Source: seeded(1)}, For(Rev20251125).Method(Client, "tools/call")
	for name, s := range map[string]*Schema{"arguments": mustCompile(b, calculator), "params": call.Params(), "result": call.Result()} {
		b.Run("valid/"+name, func(b *testing.B) {
			for b.Loop() {
				g.Valid(s)
			}
		})
		b.Run("defective/"+name, func(b *testing.B) {
			for b.Loop() {
				g.Defective(s)
			}
		})
	}
}

func BenchmarkCheck(b *testing.B) {
	call := For(Rev20251125).Method(Client, "tools/call")
	run := func(check func([]byte) error, value string) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				if err := check([]byte(value)); err != nil {
					b.Fatal(err)
				}
			}
		}
	}
	b.Run("params", run(call.CheckParams, `{"name":"calc","arguments":{"op":"div","a":1,"b":2},"_meta":{"progressToken":1}}`))
	b.Run("result", run(call.CheckResult, `{"content":[{"type":"text","text":"0.5"}],"isError":false}`))
}
