package testcase

import (
	"regexp"
	"strings"
)

// Reference matches ${SOURCE PATH} and ${SOURCE~N PATH}, which stand for a value of an earlier call. docs/cases.md has the details.
var Reference = regexp.MustCompile(`\$\{([^ {}~"]+)(?:~(\d+))? ((?:arguments|result)[^{}"]*)\}`)

// Counter stands for a number that goes up with each message that has it.
const Counter = "${count}"

// HasReference reports whether the step's payload takes a value from an earlier call.
func (s Step) HasReference() bool {
	return s.Form == JSON && strings.Contains(s.Data, "${") && Reference.MatchString(s.Data)
}
