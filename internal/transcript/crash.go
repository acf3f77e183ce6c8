package transcript

import "strings"

// crashSigns maps what the runtime prints to a class that has no values in it.
var crashSigns = [][2]string{
	{"nil pointer dereference", "nil-dereference"},
	{"divide by zero", "divide-by-zero"},
	{"index out of range", "index-out-of-range"},
	{"slice bounds out of range", "slice-out-of-range"},
	{"interface conversion", "type-assertion"},
	{"nil map", "nil-map"},
	{"closed channel", "closed-channel"},
	{"concurrent map", "concurrent-map"},
	{"stack overflow", "stack-overflow"},
	{"out of memory", "out-of-memory"},
	{"makeslice", "bad-length"},
	{"unhashable", "unhashable"},
	{"DATA RACE", "data-race"},
}

// CrashKind classes the first line of a panic or fatal error, for use in a key.
func CrashKind(text string) string {
	for _, sign := range crashSigns {
		if strings.Contains(text, sign[0]) {
			return sign[1]
		}
	}
	return "panic"
}
