package schema

import (
	"errors"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"

	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

const (
	// maxDepth is the nesting at which values are only checked for syntax. The
	// library recurses, and takes quadratic time in the depth.
	maxDepth = 64

	// maxDigits bounds the digits and the exponent of a number. The library
	// computes with exact fractions, and panics when they get too large.
	maxDigits = 400
)

// decode gives the library a value as encoding/json would with UseNumber, but refuses a
// repeated member name and applies the limits above. Its error is an *Invalid.
func decode(data []byte) (any, error) {
	var d decoder
	return d.document(data)
}

type decoder struct {
	// pruned is set once a value has been replaced by null, and tooLarge if that was for the size of the whole.
	pruned, tooLarge bool
	// errorAt is the offset of a syntax error or of a repeated member's value.
	errorAt int
}

func (d *decoder) document(data []byte) (any, error) {
	text := string(data)
	root, err := jsontree.Parse(text)
	if syntax := (*jsontree.SyntaxError)(nil); errors.As(err, &syntax) {
		d.errorAt = syntax.Offset
		return nil, &Invalid{Reason: fmt.Sprintf("not JSON at byte %d", syntax.Offset)}
	}
	v, repeated := d.convert(root, 0)
	if repeated != nil {
		d.errorAt = strings.LastIndex(text, jsontree.Quote(repeated[len(repeated)-1]))
		return nil, &Invalid{Path: strings.Join(repeated, "."), Reason: "appears twice", Repeated: true}
	}
	return v, nil
}

// convert returns a value, or the path to a member that is repeated in it.
func (d *decoder) convert(v *jsontree.Value, depth int) (_ any, repeated []string) {
	switch {
	case depth == maxDepth || v.Kind == jsontree.Opaque:
		d.pruned, d.tooLarge = true, d.tooLarge || depth < maxDepth
	case v.Kind == jsontree.Object:
		members := make(tree, len(v.Keys))
		for name, member := range v.Members() {
			if _, taken := members[name]; taken {
				return nil, []string{name}
			}
			if members[name], repeated = d.convert(member, depth+1); repeated != nil {
				return nil, append([]string{name}, repeated...)
			}
		}
		return members, nil
	case v.Kind == jsontree.Array:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			if items[i], repeated = d.convert(item, depth+1); repeated != nil {
				return nil, append([]string{"*"}, repeated...)
			}
		}
		return items, nil
	case v.Kind == jsontree.String:
		return v.Str(), nil
	case v.Kind == jsontree.Number:
		return manageable(v.Text), nil
	case v.Kind == jsontree.Bool:
		return v.Text == "true", nil
	}
	return nil, nil
}

// manageable returns a number as it is, or a stand-in if it is beyond maxDigits.
func manageable(number string) json.Number {
	mantissa, power, _ := strings.Cut(strings.ToLower(number), "e")
	exponent, _ := strconv.ParseInt(power, 10, 32) // saturates
	if len(number) <= maxDigits && max(exponent, -exponent) <= maxDigits {
		return json.Number(number)
	}
	unsigned := strings.TrimPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	sign := mantissa[:len(mantissa)-len(unsigned)]
	return json.Number(sign + shorten(whole+fraction, exponent-int64(len(fraction))))
}

// shorten returns a number of manageable size that stands in for
// digits × 10^exponent: zero, whole or tiny if that is, and as large as any
// sensible bound.
func shorten(digits string, exponent int64) string {
	digits = strings.TrimLeft(digits, "0")
	if digits == "" {
		return "0"
	}
	kept := strings.TrimRight(digits, "0")
	if len(kept) > maxDigits {
		kept = kept[:maxDigits-1] + "1"
	}
	exponent += int64(len(digits) - len(kept))
	return kept + "e" + strconv.FormatInt(min(max(exponent, -2*maxDigits), maxDigits), 10)
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
