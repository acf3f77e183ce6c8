// Package exception tells the message of a runtime's exception from an error that a handler meant to give.
// Frameworks send both in the same way, and mostly without the exception's type, so it goes by the runtimes' own wording.
package exception

import (
	"regexp"
	"strings"
)

// An Exception is one that was recognized.
type Exception struct {
	// Kind is a word for a key, and Sign the wording by which it was recognized.
	Kind, Sign string
}

type wording struct {
	kind  string
	signs []string
}

// mistakes are never meant, whatever text is put around them.
var mistakes = []wording{
	{"null", []string{
		"Cannot read properties of ", "Cannot read property '", "Cannot set properties of ", "Cannot destructure property '",
		"Cannot convert undefined or null to object", "'NoneType' object ", "nil pointer dereference", "assignment to entry in nil map",
		"NullPointerException", `Cannot invoke "`, "NullReferenceException", "Object reference not set to an instance",
	}},
	{"index", []string{
		"list index out of range", "string index out of range", "tuple index out of range", "list assignment index out of range",
		"runtime error: index out of range", "runtime error: slice bounds out of range", "IndexOutOfBoundsException",
		"out of bounds for length ", "IndexOutOfRangeException", "Index was outside the bounds", "Index was out of range.",
		"values to unpack (expected", "KeyNotFoundException", "was not present in the dictionary", "list.remove(x): x not in list",
	}},
	{"empty", []string{
		"Reduce of empty array with no initial value", "() arg is an empty sequence", "() iterable argument is empty", "pop from empty list",
		"pop from an empty ", "requires at least one data point", "no median for empty data", "Sequence contains no ", "NoSuchElementException",
	}},
	{"zero", []string{
		"ZeroDivisionError", "float division by zero", "integer division or modulo by zero", "integer modulo by zero", "float modulo",
		"float floor division by zero", "range() arg 3 must not be zero", "slice step cannot be zero", "integer divide by zero",
		"ArithmeticException", "DivideByZeroException", "Attempted to divide by zero.", "decimal.DivisionByZero",
	}},
	{"type", []string{
		"Cannot convert object to primitive value", "Cannot use 'in' operator", "Cannot create property '", "Cannot assign to read only property",
		"Assignment to constant variable", "' before initialization", "Converting circular structure to JSON", "to serialize a BigInt",
		"' object has no attribute '", "' object is not subscriptable", "' object is not iterable", "' object is not callable",
		"unsupported operand type(s)", "can only concatenate ", "not supported between instances of", "unhashable type: ",
		"indices must be integers", "is not JSON serializable", "cannot access local variable", "referenced before assignment",
		"interface conversion: ", "ClassCastException", "cannot be cast to class", "InvalidCastException", "Unable to cast object of type",
	}},
	{"range", []string{
		"Invalid array length", "Invalid string length", "Invalid count value", "() digits argument must be between", "makeslice: ",
		"cannot convert float infinity to integer", "cannot convert float NaN to integer", "int too large to convert",
		"negative Repeat count",
	}},
	{"recursion", []string{"Maximum call stack size exceeded", "maximum recursion depth exceeded", "StackOverflowError"}},
	{"iteration", []string{"changed size during iteration", "ConcurrentModificationException", "Collection was modified;"}},
	{"output", []string{
		"Output validation error", "validating tool output", "Invalid structured content for tool", "Invalid tools/call result",
		"has an output schema but no structured content", "json: unsupported value: ", "structured_content must be a dict",
	}},
}

// patterns are mistakes too, whose plain words a handler might use in a sentence of its own.
var patterns = []struct {
	kind, sign string
	whole      *regexp.Regexp
}{
	{"type", " is not a function", regexp.MustCompile(`(?:[.)\]][\w$]*|^[\w$]+|Error: [\w$]+) is not a function`)},
	{"type", " is not iterable", regexp.MustCompile(`(?:^|: )(?:\S+|object null|object) is not iterable`)},
	{"type", " is not defined", regexp.MustCompile(`name '\w+' is not defined|ReferenceError: [\w$]+ is not defined`)},
	{"output", " validation error", regexp.MustCompile(`\d validation errors? for \w+Output\b`)},
}

// A handler may catch the following and pass them on in words of its own. They count only as the whole message.
var (
	unwrappedInNode = regexp.MustCompile(`^(?:Invalid regular expression: /.*|Invalid time value|URI malformed|` +
		`Unexpected end of JSON input|Unexpected token .* JSON.*|Expected .* in JSON at position \d+.*)$`)
	unwrappedInPython = regexp.MustCompile(`^(?:invalid literal for int\(\) .*|could not convert string to float: .*|math domain error|` +
		`(?:missing \), unterminated subpattern|unterminated character set|` +
		`nothing to repeat|unbalanced parenthesis|bad escape|multiple repeat).* at position \d+|` +
		`Expecting value: line \d+ column .*|Invalid isoformat string: .*|time data .* does not match format .*|` +
		`empty separator|substring not found|` +
		`.* is not in list|date value out of range|Single '.' encountered in format string|` +
		`Replacement index \d+ out of range.*|'\w+' codec can't .*)$`)
	// keyError is the whole message of one. A sentence in quotes is a handler's own.
	keyError = regexp.MustCompile(`^'[^ ']*'$`)

	nodeWrapper   = regexp.MustCompile(`^(?:MCP error -32603: |(?:Syntax|Range|URI)?Error: )*`)
	pythonWrapper = regexp.MustCompile(`^(?:Error (?:executing tool|calling tool|rendering prompt|` +
		`reading resource|creating resource from template)[^:]*(?:://\S*)?: )+`)
)

// InMessage recognizes an exception in the text of an error, or returns the zero Exception.
func InMessage(text string) Exception {
	text = strings.TrimSpace(text[:min(len(text), 2000)])
	if e := mistakeIn(text); e.Kind != "" {
		return e
	}
	wrapper := pythonWrapper.FindString(text)
	inPython, inNode := text[len(wrapper):], text[len(nodeWrapper.FindString(text)):]
	switch {
	case wrapper != "" && inPython == "division by zero":
		return Exception{"zero", inPython}
	case wrapper != "" && keyError.MatchString(inPython):
		return Exception{"index", text}
	case wrapper != "" && unwrappedInPython.MatchString(inPython):
		return Exception{"parse", inPython}
	case unwrappedInNode.MatchString(inNode):
		return Exception{"parse", inNode}
	}
	return Exception{}
}

func mistakeIn(text string) Exception {
	for _, w := range mistakes {
		for _, sign := range w.signs {
			if strings.Contains(text, sign) {
				return Exception{w.kind, sign}
			}
		}
	}
	for _, p := range patterns {
		if strings.Contains(text, p.sign) && p.whole.MatchString(text) {
			return Exception{p.kind, p.sign}
		}
	}
	return Exception{}
}

var (
	traceback = regexp.MustCompile(`Traceback \(most recent call last\)|\n\s+at \S|\ngoroutine \d+ \[`)
	headline  = regexp.MustCompile(`(?m)\b(?:[\w.]+(?:Error|Exception)\b|runtime error: ).*$`)
)

// InLog recognizes an exception that was logged with its traceback, and returns the line that names it.
// One that a handler may have caught on purpose does not count.
func InLog(log string) (_ Exception, line string) {
	if !traceback.MatchString(log) {
		return Exception{}, ""
	}
	for _, line := range headline.FindAllString(log, 50) {
		line = strings.TrimSpace(line)
		if key, ok := strings.CutPrefix(line, "KeyError: "); ok && keyError.MatchString(key) {
			return Exception{"index", line}, line
		}
		// A traceback also quotes source, in which a type may be caught or raised.
		name, _, hasMessage := strings.Cut(line, ": ")
		if e := mistakeIn(line); e.Kind != "" && (hasMessage && !strings.Contains(name, " as ") || strings.HasPrefix(line, "java.")) {
			return e, line
		}
	}
	return Exception{}, ""
}
