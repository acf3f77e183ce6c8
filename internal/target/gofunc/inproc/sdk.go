package inproc

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
)

// sdkModules are the SDKs whose faults are known.
var sdkModules = []string{"github.com/modelcontextprotocol/go-sdk", "github.com/mark3labs/mcp-go"}

// packageDir is where the process has started, before any move to a scratch folder.
var packageDir, _ = os.Getwd()

// An sdkSpy learns which SDK a target uses from who touches the wire. A test binary's
// build info lists no modules, and a module may require more than one SDK.
type sdkSpy struct {
	mu              sync.Mutex
	module, version string
}

func (s *sdkSpy) look() {
	s.mu.Lock()
	defer s.mu.Unlock()
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for more := s.module == ""; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		for _, module := range sdkModules {
			if strings.HasPrefix(frame.Function, module+"/") {
				_, rest, _ := strings.Cut(frame.File, module+"@")
				s.version, _, _ = strings.Cut(rest, "/")
				s.module = module
				return
			}
		}
	}
}

// name returns module@version, or "" if no SDK was seen.
func (s *sdkSpy) name() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.module == "" {
		return ""
	}
	if s.version == "" { // vendored or replaced, so its path does not tell
		list := exec.Command("go", "list", "-m", "-f", "{{.Version}}", s.module)
		list.Dir = packageDir
		out, _ := list.Output()
		if s.version = strings.TrimSpace(string(out)); s.version == "" {
			s.version = "unknown"
		}
	}
	return s.module + "@" + s.version
}
