package finding

import (
	"regexp"
	"slices"
	"strings"
)

// closureParent takes the function in which a Go closure is written. Up to Go 1.26, a closure in an inlined
// function is named and numbered after the callers as well: main.run.handler.func4 is main.handler.func1.
var closureParent = regexp.MustCompile(`\.([^.]+?)(?:\[\.\.\.\])?(?:\.(?:func|gowrap|deferwrap)?\d+)+$`)

// withClosureOf gives k's closure the name that it has in other, if both are in one function.
// That is safe only in a key whose line tells the function's closures apart.
func (k Key) withClosureOf(other Key) Key {
	if !k.hasLine() || k == other {
		return k
	}
	parent := func(word string) string {
		if found := closureParent.FindStringSubmatch(word); found != nil && !isLineWord(word) {
			return found[1]
		}
		return ""
	}
	words, others := strings.Fields(string(k)), strings.Fields(string(other))
	for i, word := range words {
		if name := parent(word); name != "" && !other.Has(word) {
			if j := slices.IndexFunc(others, func(o string) bool { return parent(o) == name }); j >= 0 {
				words[i] = others[j]
			}
		}
	}
	return NewKey(words[0], words[1:]...)
}
