package exception

import "testing"

// The wordings are those of Node, CPython, Go, the JVM and .NET, in the wrappers that the SDKs put around them.
func TestInMessage(t *testing.T) {
	for text, kind := range map[string]string{
		"Cannot read properties of undefined (reading 'title')":                            "null",
		"this.branches[id].push is not a function":                                         "type",
		"MCP error -32603: items is not iterable":                                          "type",
		"Error: Invalid regular expression: /(/: Unterminated group":                       "parse",
		"MCP error -32602: Output validation error: Invalid structured content for tool a": "output",
		"Error executing tool mean: division by zero":                                      "zero",
		"Error calling tool 'get': 'n17'":                                                  "index",
		"Error executing tool grep: unterminated character set at position 0":              "parse",
		"Error executing tool top: max() iterable argument is empty":                       "empty",
		"handler failed: runtime error: index out of range [3] with length 3":              "index",
		`Cannot invoke "String.length()" because "name" is null`:                           "null",
		"Object reference not set to an instance of an object.":                            "null",

		"division by zero": "",
		"Error executing tool divide: Cannot divide by zero":        "",
		"Error executing tool divide: Division by zero":             "",
		"Error calling tool 'get': 'no such note'":                  "",
		"Bad pattern: Invalid regular expression: /(/":              "",
		"The symbol sqrt2 is not a function of this calculator":     "",
		"Index 7 is out of range":                                   "",
		"Variable x is not defined":                                 "",
		"MCP error -32602: Input validation error: Invalid input":   "",
		"Error executing tool a: 1 validation error for aArguments": "",
		"ENOENT: no such file or directory, open 'a'":               "",
	} {
		if got := InMessage(text).Kind; got != kind {
			t.Errorf("%s: got %q, want %q", text, got, kind)
		}
	}
}

func TestInLog(t *testing.T) {
	const python = "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n"
	for log, kind := range map[string]string{
		python + "ZeroDivisionError: division by zero\n":                            "zero",
		python + "KeyError: 'n17'\n":                                                "index",
		"TypeError: a.b is not a function\n    at f (/a.js:1:2)\n":                  "type",
		"java.lang.NullPointerException\n\tat a.B.c(B.java:3)\n":                    "null",
		"System.DivideByZeroException: Attempted to divide by zero.\n   at A.B()\n": "zero",

		python + "ValueError: no such note\n":                                       "",
		python + "KeyError: 'no such note'\n":                                       "",
		python + "    except ZeroDivisionError as e: raise\nValueError: no zeros\n": "",
		python + "ValueError: invalid literal for int() with base 10: 'a'\n":        "",
		"a client said TypeError: a.b is not a function\n":                          "",
	} {
		if got, _ := InLog(log); got.Kind != kind {
			t.Errorf("%s: got %q, want %q", log, got.Kind, kind)
		}
	}
}
