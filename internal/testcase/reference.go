package testcase

import "regexp"

// Reference matches ${SOURCE PATH} and ${SOURCE~N PATH}, which stand for a value of an earlier call. docs/cases.md has the details.
var Reference = regexp.MustCompile(`\$\{([^ {}~"]+)(?:~(\d+))? ((?:arguments|result)[^{}"]*)\}`)

// Counter stands for a number that goes up with each message that has it.
const Counter = "${count}"
