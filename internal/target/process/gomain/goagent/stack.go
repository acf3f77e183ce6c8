//go:build go1.23

package goagent

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
)

type frame struct {
	Func string `json:"func"`
	File string `json:"file"`
	Line int    `json:"line"`
}

// busyStack returns the stack of a goroutine that has work to do: one in the user's code, if there is any.
func busyStack() (stack []frame) {
	dump := make([]byte, 4<<20)
	goroutines := strings.Split(string(dump[:runtime.Stack(dump, true)]), "\n\n")
	for _, text := range goroutines[1:] { // the first is this one
		header, calls, _ := strings.Cut(text, "\n")
		if !strings.Contains(header, " [runn") && !strings.Contains(header, " [GC assist") {
			continue
		}
		if frames := parseFrames(calls); slices.ContainsFunc(frames, isOwn) {
			return frames
		} else if stack == nil {
			stack = frames
		}
	}
	return stack
}

func isOwn(f frame) bool {
	return slices.ContainsFunc(files, func(own File) bool { return own.Path == f.File })
}

// parseFrames reads pairs of lines: a call, and its indented place. It leaves out the standard library and the agent.
func parseFrames(text string) (frames []frame) {
	_, self, _, _ := runtime.Caller(0)
	agentDir := strings.TrimSuffix(self, "stack.go")
	rows := strings.Split(text, "\n")
	for i := 1; i < len(rows); i++ {
		place, indented := strings.CutPrefix(rows[i], "\t")
		place, _, _ = strings.Cut(place, " +0x")
		call, colon := rows[i-1], strings.LastIndex(place, ":")
		open := strings.LastIndex(call, "(")
		if !indented || colon < 0 || open < 0 || !strings.HasSuffix(call, ")") {
			continue
		}
		f := frame{Func: call[:open], File: place[:colon]}
		f.Line, _ = strconv.Atoi(place[colon+1:])
		root, _, nested := strings.Cut(f.Func, "/")
		inModule := nested && strings.Contains(root, ".")
		if (inModule || isOwn(f)) && !strings.HasPrefix(f.File, agentDir) {
			frames = append(frames, f)
		}
	}
	return frames
}
