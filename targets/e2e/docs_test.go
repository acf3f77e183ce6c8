//go:build e2e

package e2e

import (
	"flag"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixtureproc"
)

func TestMain(m *testing.M) {
	fixtureproc.Main()
	// Some of these tests spend a minute waiting for a deadline, and need no core meanwhile.
	_ = flag.Set("test.parallel", strconv.Itoa(runtime.NumCPU()+1))
	m.Run()
}

// elsewhere lists the documented commands that this test leaves out, by their first words.
// Those marked true are run by .ci/run; the others take minutes, or programs that CI lacks.
var elsewhere = map[string]bool{
	"go test work": true, "go test -tags e2e ./targets/e2e": true, ".ci/oss-fuzz": true, "drivers/install typescript": true, "drivers/smoke": true,
	".ci/oss-fuzz-env": false, "drivers/install all": false, "targets/drivers/install all": false, "targets/drivers/matrix": false,
	"go run ./targets/bench/handlers": false, "go run ./targets/bench/guidance": false,
	"go run ./targets/bench/clients": false,
}

var (
	commandLine = regexp.MustCompile(`^    +((?:\w+=\S+ )*` +
		`(?:mcpfuzz |go (?:run|test [^o]|install|mod|vet)|\.ci/|(?:targets/)?drivers/|mod=).*?)(?: +#.*)?$`)
	commandCell = regexp.MustCompile("^\\|.*?`((?:mcpfuzz run|(?:\\w+=\\S+ )?go test)[^`]*)` \\|")
)

// commandsOf returns the commands in indented blocks and in tables. Those in fenced blocks need what a reader's module lacks,
// such as a Node project or an authorization server, and are tested with their features.
func commandsOf(page string) (commands []string) {
	for line := range strings.SplitSeq(page, "\n") {
		for _, pattern := range []*regexp.Regexp{commandLine, commandCell} {
			if found := pattern.FindStringSubmatch(line); found != nil {
				commands = append(commands, found[1])
			}
		}
	}
	return commands
}

// A reader follows one page, in a module that has a server and no fuzz test yet.
type reader struct {
	project
	checkout, url string
	env           []string
}

// TestDocumentedCommands runs what the pages say, with shorter times.
func TestDocumentedCommands(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("builds the command, and needs a POSIX shell")
	}
	t.Parallel()
	ours, bin := project{t, must(filepath.Abs("../.."))}, t.TempDir()
	ours.passes("build", "-o", bin, "./cmd/mcpfuzz")
	for _, page := range pages() {
		name := must(filepath.Rel("../..", page))
		commands := slices.DeleteFunc(commandsOf(ours.read(name)), func(command string) bool {
			inCI, listed := elsewhere[command]
			if inCI && !strings.Contains(ours.read(".ci/run"), command+"\n") {
				t.Errorf("%s: .ci/run does not run %s", name, command)
			}
			_, byName := elsewhere[strings.Fields(command)[0]]
			return listed || byName
		})
		if len(commands) == 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReader(t, ours.dir, bin, ours.read(name))
			for _, command := range commands {
				r.follow(name, command)
			}
		})
	}
}

func newReader(t *testing.T, checkout, bin, page string) *reader {
	r := &reader{project: project{t, t.TempDir()}, checkout: checkout}
	r.unpack("testdata/reader.txt", "")
	ours := project{t, checkout}
	ownLines := regexp.MustCompile(`(?m)^(module|replace|\tgithub.com/mcpfuzz).*\n`)
	r.write("go.mod", ownLines.ReplaceAllString(ours.read("targets/go.mod"), "")+"module example.com/reader\n")
	r.write("go.sum", ours.read("targets/go.sum")+ours.read("go.sum"))
	r.write("case.txt", ours.read("corpus/cases/server/fault-none.txt"))
	if _, example, ok := strings.Cut(page, "```matrix\n"); ok {
		example, _, _ = strings.Cut(example, "```")
		r.write("matrix.txt", example)
	}
	if strings.Contains(page, "[targets.files]") {
		const file = "revisions = [\"2025-11-25\"]\n[targets.files]\ncommand = [\"node\", \"server.mjs\"]\n"
		r.write("mcpfuzz.toml", file)
		r.write("ci/mcpfuzz.toml", file)
	}
	for _, program := range []string{"server", "proxy", "bin/node", "bin/python"} {
		if err := os.Chmod(filepath.Join(r.dir, program), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	path := strings.Join([]string{bin, filepath.Join(r.dir, "bin"), os.Getenv("PATH")}, string(os.PathListSeparator))
	r.env = append(os.Environ(), "PATH="+path, "TEST="+must(os.Executable()), "GOBIN="+t.TempDir(),
		"TOKEN=token-for-a-test", "DATABASE_URL=none", "mod=versions/go-sdk-v1.1.0.mod")

	server := httptest.NewServer(must(fixture.Server{}.HTTPHandler(t.Context())))
	t.Cleanup(server.Close)
	r.url = server.URL + "/mcp"
	return r
}

// follow runs a command where a reader would, after making it short and pointing its output at scratch files.
func (r *reader) follow(page, command string) {
	r.t.Helper()
	dir, scratch := r.dir, r.t.TempDir()
	if page == "targets/README.md" || strings.Contains(command, "./gosdk") {
		dir = filepath.Join(r.checkout, "targets")
	} else if regexp.MustCompile(`\./(cmd/mcpfuzz|targets/)`).MatchString(command) {
		dir = r.checkout
	}
	short := command
	for _, edit := range [][2]string{
		{`--time \S+ `, ""},
		{`\./cmd/server`, "."},
		{`mcpfuzz run\b`, "$0 --time 1s --revision 2025-11-25 --jobs 1"},
		{`mcpfuzz check\b`, "$0 --revision 2025-11-25 --func Stdio"},
		{`--time 1s (.*\./\.\.\.)`, "--time 1s --func Stdio $1"},
		{`--sandbox `, sandboxFlag()},
		{`--scratch-from \S+`, "--scratch-from " + scratch},
		{`-fuzz FuzzServer$`, "-fuzz FuzzServerStdio"},
		{`( -fuzz \S+)`, "$1 -fuzztime 50x"},
		{`(go run ./targets/bench.*)`, "$1 -parts page -docs " + scratch},
		{`> docs/rules.md`, "| cmp - docs/rules.md"},
		{`--case out --seeds --out \S+ .*`,
			"--case " + r.dir + "/case.txt --func ^FuzzStdioServer --out " + scratch + "/grown.cases ./gosdk"},
		{`--shipped`, "--case case.txt"},
		{`(go test -modfile.*) \./gosdk`, "$1 -run ^FuzzStdioServer ./gosdk | grep 'key: *crash'"},
		{`-mod=mod (.*) \./\.\.\.`, "$1 ./gosdk"},
		{`(mcpfuzz record .*--url .*)`, "$1 >said 2>&1 & while kill -0 $$! && ! grep -q http said; do sleep 0.1; done; " +
			"mcpfuzz replay --case case.txt --revision 2025-11-25 --url $$(grep -o 'http://[^ ]*' said | head -n 1) && kill -INT $$! && wait $$!"},
		{`(mcpfuzz record .*-- .*)`, "(cat session.jsonl; sleep 1) | $1"},
		{`http://127.0.0.1:8000/mcp`, r.url},
		{`PATH/TO/CLONE`, r.checkout},
		{`^mcpfuzz init$`, "rm -rf mcpfuzz && $0"}, // a reader picks one of the two forms
	} {
		short = regexp.MustCompile(edit[0]).ReplaceAllString(short, edit[1])
	}
	beside, _ := filepath.Glob(filepath.Join(dir, "mcpfuzz_test.go"))
	apart, _ := filepath.Glob(filepath.Join(dir, "mcpfuzz/mcpfuzz_test.go"))
	if len(beside)+len(apart) == 0 && dir == r.dir && strings.HasSuffix(command, "./...") {
		short = "mcpfuzz init && " + short
	}
	cmd := exec.CommandContext(r.t.Context(), "sh", "-c", short)
	cmd.Dir, cmd.Env = dir, r.env
	// The runs are cut so short that a busy machine may get through too few cases. That is no fault of the page.
	if text, err := cmd.CombinedOutput(); err != nil && !strings.Contains(string(text), "too little was tested") {
		r.t.Fatalf("%s\nrun as: %s\n%v\n%s", command, short, err, text)
	}
}

// sandboxFlag leaves the sandbox out on a machine that cannot give one. The command's own tests say so.
func sandboxFlag() string {
	if exec.Command("bwrap", "--unshare-net", "--ro-bind", "/", "/", "true").Run() != nil {
		return ""
	}
	return "--sandbox "
}
