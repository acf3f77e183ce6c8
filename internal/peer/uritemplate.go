package peer

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
)

var templateExpression = regexp.MustCompile(`\{([+#./;?&]?)([^}]*)\}`)

// templateOperators is the table in appendix A of RFC 6570.
var templateOperators = map[string]struct {
	first, separator string
	named, reserved  bool
}{
	"":  {"", ",", false, false},
	"+": {"", ",", false, true},
	"#": {"#", ",", false, true},
	".": {".", ".", false, false},
	"/": {"/", "/", false, false},
	";": {";", ";", true, false},
	"?": {"?", "&", true, false},
	"&": {"&", "&", true, false},
}

// expandTemplate fills in a URI template. valuesOf gives each variable no value, one, or a list.
// escape is false for a careless client, which leaves every character as it is.
func expandTemplate(template string, escape bool, valuesOf func(name string) []string) string {
	return templateExpression.ReplaceAllStringFunc(template, func(expression string) string {
		match := templateExpression.FindStringSubmatch(expression)
		op := templateOperators[match[1]]
		var parts []string
		for variable := range strings.SplitSeq(match[2], ",") {
			variable, explode := strings.CutSuffix(variable, "*")
			name, prefix, _ := strings.Cut(variable, ":")
			values := slices.Clone(valuesOf(name))
			for i, value := range values {
				if n, err := strconv.Atoi(prefix); err == nil && !testcase.Reference.MatchString(value) && n >= 0 && n < utf8.RuneCountInString(value) {
					values[i] = string([]rune(value)[:n])
				}
				if escape && !testcase.Reference.MatchString(values[i]) {
					values[i] = percentEncode(values[i], op.reserved)
				}
			}
			if !explode && len(values) > 1 {
				values = []string{strings.Join(values, ",")}
			}
			for _, value := range values {
				switch {
				case op.named && value == "" && match[1] == ";":
					value = name
				case op.named:
					value = name + "=" + value
				}
				parts = append(parts, value)
			}
		}
		if len(parts) == 0 {
			return ""
		}
		return op.first + strings.Join(parts, op.separator)
	})
}

func percentEncode(text string, keepReserved bool) string {
	var b strings.Builder
	for _, r := range text {
		if keepReserved && strings.ContainsRune(":/?#[]@!$&'()*+,;=%", r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.ReplaceAll(url.QueryEscape(string(r)), "+", "%20"))
		}
	}
	return b.String()
}
