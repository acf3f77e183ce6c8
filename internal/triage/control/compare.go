package control

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// sameFault reports whether a finding on the control is the fault that the target has.
func sameFault(target, control finding.Finding) bool {
	if target.Rule != control.Rule || !control.Level.AtLeast(target.Level) {
		return false
	}
	if target.Level == finding.Crash && !sameCrash(target, control) {
		return false
	}
	return sharedSymptom(target).Covers(control.Key)
}

// sharedSymptom returns the symptom of f without the words that only its own target can have.
func sharedSymptom(f finding.Finding) finding.Key {
	place := strings.Fields(string(f.Symptom()))[1:]
	return finding.NewKey(f.Rule, slices.DeleteFunc(place, func(word string) bool {
		return strings.HasPrefix(word, "tool:") || strings.HasPrefix(word, "line:") ||
			f.TidyExit() && strings.HasPrefix(word, "status:") || namesCaller(f, word)
	})...)
}

// namesCaller reports whether a word of a crash's key names the user's code further down its stack.
func namesCaller(f finding.Finding, word string) bool {
	return f.Level == finding.Crash && slices.ContainsFunc(f.Stack, func(frame finding.Frame) bool {
		return !frame.Library && strings.HasSuffix("/"+frame.Func, "/"+word)
	})
}

func namesTool(f finding.Finding) bool { return strings.Contains(string(f.Key), " tool:") }

// sameCrash compares where two crashes happened. A control has none of the user's
// code, so a frame that is on top in both is the SDK's or its dependency's.
func sameCrash(target, control finding.Finding) bool {
	switch {
	case target.TidyExit(): // the SDK has ended the session, and main has chosen the status
		return control.TidyExit()
	case len(target.Stack) == 0 && target.Key.Has("exit"):
		return len(control.Stack) == 0 && target.Title == control.Title // which has the status or the signal
	case len(target.Stack) == 0:
		return true
	case len(control.Stack) == 0:
		return false
	case target.Key.Has("stack-overflow"): // any call of the cycle may be the last
		return slices.ContainsFunc(control.Stack, func(frame finding.Frame) bool { return sameFunction(target.Stack[0], frame) })
	}
	return sameFunction(target.Stack[0], control.Stack[0])
}

// asModule gives a file of an npm package's CommonJS build the path of its reference run.
var asModule = strings.NewReplacer("/cjs/", "/esm/", `\cjs\`, `\esm\`, ".cjs", ".mjs")

func sameFunction(a, b finding.Frame) bool {
	// A Go function's name says where it is, and its file's path depends on the build.
	return a.Func == b.Func && (isGo(a) || asModule.Replace(a.File) == asModule.Replace(b.File))
}

func isGo(frame finding.Frame) bool { return strings.HasSuffix(frame.File, ".go") }

// inOwnCode reports whether the user's Go code is on top of the fault's stack, so that no experiment is needed.
func inOwnCode(f finding.Finding, sdk string) bool {
	module, _, _ := strings.Cut(sdk, "@")
	inSDK := func(frame finding.Frame) bool { return strings.HasPrefix(frame.Func, module+"/") }
	if len(f.Stack) == 0 || !isGo(f.Stack[0]) || f.Stack[0].Library || inSDK(f.Stack[0]) {
		return false
	}
	if f.Level == finding.Crash || f.Level == finding.Leak || f.Rule == "spin" || f.Rule == "deadlock" {
		return true
	}
	// Any other stack is a guess at what held the case up. It counts if it is a handler's, and not some background job's.
	return slices.ContainsFunc(f.Stack, inSDK)
}
