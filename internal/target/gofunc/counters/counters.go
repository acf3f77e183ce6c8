// Package counters reads coverage counters after each case, so that every case has
// a coverage of its own and none is lost with the process that played it. They are
// Go's statement counters in a build with BuildFlags, and edge counters in one with EdgeBuildFlags or for libFuzzer.
package counters

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// BuildFlags returns what go test -c needs, after the user's flags, for Take to count these packages.
func BuildFlags(user, packages []string) []string {
	return append(tagged(user, "mcpfuzz_counters"), "-covermode=atomic", "-coverpkg="+strings.Join(packages, ","))
}

// EdgeBuildFlags is BuildFlags for NewEdges.
func EdgeBuildFlags(user, packages []string) []string {
	flags := tagged(user, "mcpfuzz_edges")
	for _, name := range packages {
		flags = append(flags, "-gcflags="+name+"=-d=libfuzzer")
	}
	return flags
}

// tagged adds a build tag to the user's, and lets the tagged files reach into the standard library.
func tagged(user []string, tag string) []string {
	tags := "-tags=" + tag
	for _, flag := range user {
		if own, ok := strings.CutPrefix(flag, "-tags="); ok {
			tags += "," + strings.Join(strings.Fields(own), ",")
		}
	}
	return []string{tags, "-ldflags=-checklinkname=0"}
}

// A Block is a run of statements, numbered within one binary.
type Block struct{ Package, Func, Index uint32 }

// The layout of a counter file, which Go has kept since 1.20.
const (
	magic                   = "\x00cwm"
	hashAt, flavorAt        = 8, 24
	fileHeader, tablesStart = 32, 48
	varintFlavor            = 2
)

var errLayout = errors.New("this Go release writes coverage counters in a form that mcpfuzz does not know")

// Blocks returns the blocks that ran, from what Take returned.
func Blocks(data []byte) (ran []Block, err error) {
	order := binary.LittleEndian
	if len(data) < tablesStart || string(data[:4]) != magic || order.Uint32(data[4:]) != 1 || data[flavorAt] != varintFlavor {
		return nil, errLayout
	}
	funcs := order.Uint64(data[fileHeader:])
	at := (tablesStart + uint64(order.Uint32(data[fileHeader+8:])) + uint64(order.Uint32(data[fileHeader+12:])) + 3) &^ 3
	rest := data[min(at, uint64(len(data))):]
	next := func() uint32 {
		v, n := binary.Uvarint(rest)
		if n <= 0 {
			err = errLayout
			return 0
		}
		rest = rest[n:]
		return uint32(v)
	}
	for ; funcs > 0 && err == nil; funcs-- {
		count, block := next(), Block{Package: next(), Func: next()}
		for ; block.Index < count && err == nil; block.Index++ {
			if next() > 0 {
				ran = append(ran, block)
			}
		}
	}
	return slices.Clip(ran), err
}

// FileName returns the name under which Go's tools find the nth of a binary's results.
func FileName(data []byte, n int) string {
	return fmt.Sprintf("covcounters.%x.0.%d", data[hashAt:flavorAt], n)
}
