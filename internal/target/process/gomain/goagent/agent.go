//go:build go1.23

// Package goagent is the agent in a Go program; package agent has the protocol. It is never linked into mcpfuzz.
// Package gomain shows a copy to the go command as part of the user's module, so it imports the standard library only.
// The go1.23 in each file lets it compile in a module that names an older Go.
package goagent

import (
	"bufio"
	"encoding/json"
	"net"
	"os"
	"runtime"
	"sync"
	"time"
	_ "unsafe" // for linkname
)

type report struct {
	Answers string      `json:"answers,omitempty"`
	Edges   []int       `json:"edges,omitempty"`
	Files   []fileLines `json:"files,omitempty"`
	Bytes   uint64      `json:"bytes,omitempty"`
	CPU     float64     `json:"cpu,omitempty"`
	Stack   []frame     `json:"stack,omitempty"`
}

type exitHook struct {
	run       func()
	onFailure bool
}

// This is how go build -cover gets to write its counters, whether main returns or any code calls os.Exit.
//
//go:linkname addExitHook internal/runtime/exithook.Add
func addExitHook(exitHook)

// Start is called before any of the user's packages is initialized.
func Start(counters int, sources []File) {
	ran, reached, files = make([]bool, counters), make([]bool, counters), sources
	socket := os.Getenv("MCPFUZZ_AGENT")
	if socket == "" {
		return
	}
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return // the program has to work all the same
	}
	var mu sync.Mutex
	send := func(build func() report) {
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(conn).Encode(build()) // mcpfuzz may have stopped listening
	}
	addExitHook(exitHook{onFailure: true, run: func() {
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		send(func() report { return report{Edges: takeEdges(), Files: lines()} })
	}})
	go func() {
		for requests := bufio.NewScanner(conn); requests.Scan(); {
			send(func() report { return answer(requests.Text()) })
		}
	}()
}

func answer(request string) report {
	r := report{Answers: request}
	switch request {
	case "edges":
		r.Edges = takeEdges()
	case "lines":
		r.Files = lines()
	case "heap":
		r.Bytes = liveHeap()
	case "stack":
		r.CPU, r.Stack = processorTime().Seconds(), busyStack()
	}
	return r
}

func liveHeap() uint64 {
	runtime.GC()
	runtime.GC() // a sync.Pool keeps its contents for one collection
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
