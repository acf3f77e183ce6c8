package agent

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"
)

func TestHeapCountsWhatIsKept(t *testing.T) {
	for program, script := range map[string]string{"node": "server.cjs", "python3": "server.py"} {
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil || runtime.GOOS == "windows" {
				t.Skipf("needs %s and Unix sockets", program)
			}
			t.Parallel()
			link, err := Listen()
			if err != nil {
				t.Fatal(err)
			}
			defer link.Close()
			settings, err := link.Load(os.Environ(), Options{})
			cmd := exec.CommandContext(t.Context(), program, "../testdata/agents/"+script)
			cmd.Env = append(os.Environ(), settings...)
			in, _ := cmd.StdinPipe()
			out, _ := cmd.StdoutPipe()
			if err != nil || cmd.Start() != nil {
				t.Fatalf("cannot start %s: %v", program, err)
			}
			defer func() { _, _ = in.Close(), cmd.Wait() }()
			answers := bufio.NewReader(out)
			heapAfter := func(text string) int64 {
				_, _ = io.WriteString(in, `{"id":1,"method":"tools/call","params":{"arguments":{"text":"`+text+`"}}}`+"\n")
				_, err := answers.ReadString('\n')
				report, answered := link.Ask(Heap, time.Minute)
				if err != nil || !answered {
					t.Fatalf("no answer: %v", err)
				}
				return report.Bytes
			}
			first, second, third := heapAfter("a"), heapAfter("b"), heapAfter("keep")
			if first == 0 || second-first > 1<<20 || third-second < 7<<20 {
				t.Errorf("the heap has %d and %d bytes, and %d once 8 MiB are kept", first, second, third)
			}
		})
	}
}
