// Package gocontrol builds controls on the Go SDKs: a fuzz function for a target that
// is one, and a program for a target that is a process.
package gocontrol

import (
	"context"
	"debug/buildinfo"
	"errors"
	"os"
	"runtime/debug"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/control"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// ForFunction returns the control for a fuzz function of the package in dir, which was built with flags and env.
// The SDK is the one in the profile that the control is given; a profile that has none has no control.
func ForFunction(dir string, flags []string, env ...string) *control.Control {
	return forFunction(request{dirs: []string{dir}, flags: flags, env: env})
}

// ForRunningTest is ForFunction for the test binary that calls it, which knows some of its flags and modules.
func ForRunningTest() *control.Control {
	req := request{dirs: []string{"."}}
	if info, ok := debug.ReadBuildInfo(); ok {
		req.flags, req.modules = flagsOf(info), info.Deps
	}
	return forFunction(req)
}

func forFunction(req request) *control.Control {
	return control.New(func(ctx context.Context, target *profile.Profile) ([]control.Runner, error) {
		req.function = true
		binary, err := req.build(ctx, target)
		if err != nil {
			return nil, err
		}
		var runners []control.Runner
		for _, flags := range Setups(target) {
			runner := &testbin.Runner{Binary: binary, Dir: os.TempDir(), Func: "FuzzControl", Args: flags, Env: control.WithoutSecrets()}
			runners = append(runners, runner)
		}
		return runners, nil
	})
}

// Setups returns the flags for each setup of a control. The second switches on what an
// application may choose to have: resumable or listening streams, and paging by iterator.
func Setups(target *profile.Profile) [][]string {
	flags := control.Flags(target)
	if target.Side == schema.Server && target.Transport != profile.HTTP {
		return [][]string{flags}
	}
	return [][]string{flags, append(slices.Clip(flags), "--options")}
}

// flagsOf returns those flags of a build that change what the SDK does.
func flagsOf(info *debug.BuildInfo) (flags []string) {
	for _, setting := range info.Settings {
		if setting.Key == "-tags" || setting.Key == "-race" {
			flags = append(flags, setting.Key+"="+setting.Value)
		}
	}
	return flags
}

// A Program is a Go executable that runs on an SDK.
type Program struct {
	// SDK is module@version.
	SDK string
	req request
}

// ErrNoSDK says that a file is no Go executable, or that it is not known to run on an SDK.
var ErrNoSDK = errors.New("no Go program on a known SDK")

// Inspect finds the SDK with which an executable plays a side. dirs are folders that may be in its module.
func Inspect(path string, side schema.Side, dirs ...string) (*Program, error) {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return nil, ErrNoSDK
	}
	var found []*Program
	for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) { // an SDK has programs of its own
		s := sdkOf(module.Path)
		if s == nil {
			continue
		}
		linked, err := fileContains(path, module.Path+"/"+s.entry[side])
		if err != nil {
			return nil, err
		}
		if linked {
			req := request{dirs: dirs, flags: flagsOf(info), modules: info.Deps, mainModule: info.Main.Path}
			found = append(found, &Program{SDK: module.Path + "@" + module.Version, req: req})
		}
	}
	if len(found) != 1 { // with two, nothing tells which one speaks
		return nil, ErrNoSDK
	}
	return found[0], nil
}

// Build returns the path of a control that is a program. It takes the flags of Setups,
// and then the port to listen on, or the address of the server.
func (p *Program) Build(ctx context.Context, target *profile.Profile) (string, error) {
	target = target.Clone()
	target.SDK = p.SDK
	return p.req.build(ctx, target)
}
