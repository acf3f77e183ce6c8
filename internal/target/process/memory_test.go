package process_test

import (
	"math"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
)

func TestEndlessAllocationIsACrash(t *testing.T) {
	for _, line := range []string{"server allocate", "server allocate http {port}"} {
		t.Run(line, func(t *testing.T) {
			greedy := target(line)
			greedy.Command.MaxMemory = 256 << 20
			b := open(t, greedy)
			found := b.play(b.job(boom)).Findings
			if len(found) != 1 || !found[0].Key.Has("out-of-memory") || !strings.Contains(found[0].Title, "256 MiB") {
				t.Errorf("got %+v", found)
			}
		})
	}
}

func TestMaxMemoryFlag(t *testing.T) {
	const refused = -1
	for value, want := range map[string]int64{
		"": 0, "512MiB": 512 << 20, "1.5 gb": 1_500_000_000, "2G": 2 << 30, "none": math.MaxInt64,
		"512": refused, "0MB": refused, "1,5GB": refused, "2 TB": refused,
	} {
		var flags process.Flags
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.Add(set)
		if err := set.Parse([]string{"--max-memory", value}); err != nil {
			t.Fatal(err)
		}
		got, err := flags.Target("", []string{"server"})
		if (err != nil) != (want == refused) || err == nil && got.Command.MaxMemory != want {
			t.Errorf("%q: got %d, error %v", value, got.Command.MaxMemory, err)
		}
	}
}
