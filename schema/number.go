package schema

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"sync"
)

// A numberShape describes numbers as multiples of a step, and lists the
// interesting ones that are off that grid.
type numberShape struct {
	step      *big.Rat // nil for 1
	low, high int64    // the multiples that are in range; none if low > high
	bounds    []string // the allowed numbers nearest to the schema's limits
	edges     []string // bounds, and the limits of machine numbers
	fractions []string
	outside   []string // numbers that break a limit
}

var (
	smallNumbers = []int64{1, -1, 2, 3, 10, 5, 100, -2}
	largeNumbers = []int64{
		127, 128, 255, 256, 1000, 1024, 4096, 65535, 65536, 1000000, -128, -1000,
		math.MaxInt32, math.MaxInt32 + 1, math.MinInt32, math.MinInt32 - 1, math.MaxUint32, math.MaxUint32 + 1,
		1<<53 - 1, 1 << 53, 1<<53 + 1, -(1 << 53), math.MaxInt64, math.MinInt64,
	}
	fractions = literals("0.5", "-0.5", "1.5", "0.1", "0.999", "100.5", "1e-9", "-2.25")
	extremes  = literals(
		"0", "-1", "1", "2147483647", "2147483648", "-2147483648", "-2147483649", "4294967296",
		"9007199254740991", "9007199254740993", "9223372036854775807", "-9223372036854775808",
		"9223372036854775808", "18446744073709551616", "-0", "1.0", "1e3", "1e308", "-1e308", "5e-324")
)

type literal struct {
	text  string
	value *big.Rat
}

func literals(texts ...string) func() []literal {
	return sync.OnceValue(func() []literal {
		var list []literal
		for _, text := range texts {
			value, _ := new(big.Rat).SetString(text)
			list = append(list, literal{text, value})
		}
		return list
	})
}

// A limit is one end of a range. Direction is 1 for the lower and -1 for the upper.
type limit struct {
	at        *big.Rat // nil for none
	direction int
	exclusive bool
}

func (l limit) allows(v *big.Rat) bool {
	if l.at == nil {
		return true
	}
	side := v.Cmp(l.at) * l.direction
	return side > 0 || side == 0 && !l.exclusive
}

func (l *limit) tighten(at *big.Rat, exclusive bool) {
	if at != nil && l.allows(at) {
		l.at, l.exclusive = at, exclusive
	}
}

// nearest returns the first multiple of step that l allows, as a count of steps.
func (l limit) nearest(step *big.Rat) *big.Int {
	ratio := new(big.Rat).Quo(l.at, step)
	k := new(big.Int).Quo(ratio.Num(), ratio.Denom())
	if !l.allows(times(k, step)) {
		k.Add(k, big.NewInt(int64(l.direction)))
	}
	return k
}

func times(k *big.Int, step *big.Rat) *big.Rat {
	v := new(big.Rat).SetInt(k)
	return v.Mul(v, step)
}

// commonMultiple returns the least number that is a multiple of a, which may be nil, and b.
func commonMultiple(a, b *big.Rat) *big.Rat {
	if a == nil || a.Num().BitLen() > 4*maxDigits {
		return b
	}
	return times(new(big.Rat).Quo(a, b).Denom(), a)
}

func decimal(v *big.Rat) string {
	digits, _ := v.FloatPrec()
	return v.FloatString(digits)
}

func (s *shape) buildNumber(integer bool) {
	one := big.NewRat(1, 1)
	lower, upper := limit{direction: 1}, limit{direction: -1}
	var grid *big.Rat // nil if any fraction will do
	if integer {
		grid = one
	}
	for _, p := range s.parts {
		lower.tighten(p.Minimum, false)
		lower.tighten(p.ExclusiveMinimum, true)
		upper.tighten(p.Maximum, false)
		upper.tighten(p.ExclusiveMaximum, true)
		if p.MultipleOf != nil && p.MultipleOf.Sign() > 0 {
			grid = commonMultiple(grid, p.MultipleOf)
		}
	}
	n, step := &s.number, one
	if grid != nil && grid.Cmp(one) != 0 {
		n.step, step = grid, grid
	}
	allows := func(v *big.Rat) bool {
		switch {
		case !lower.allows(v) || !upper.allows(v):
			return false
		case n.step == nil:
			return grid == nil || v.IsInt()
		}
		return new(big.Rat).Quo(v, grid).IsInt()
	}
	sort := func(candidates ...*big.Rat) {
		for _, v := range candidates {
			list := &n.outside
			if allows(v) {
				list = &n.bounds
			}
			if text := decimal(v); !slices.Contains(*list, text) {
				*list = append(*list, text)
			}
		}
	}

	low, high := big.NewInt(math.MinInt64), big.NewInt(math.MaxInt64)
	for _, l := range []limit{lower, upper} {
		if l.at == nil {
			continue
		}
		k := l.nearest(step)
		if l.direction > 0 && k.Cmp(low) > 0 {
			low = k
		} else if l.direction < 0 && k.Cmp(high) < 0 {
			high = k
		}
		if grid == nil {
			sort(l.at, new(big.Rat).Add(l.at, big.NewRat(int64(l.direction), 1e6)))
		}
		sort(times(k, step), times(new(big.Int).Sub(k, big.NewInt(int64(l.direction))), step))
	}
	if grid == nil && lower.at != nil && upper.at != nil {
		middle := new(big.Rat).Add(lower.at, upper.at)
		sort(middle.Mul(middle, big.NewRat(1, 2)))
	}
	if n.step != nil {
		sort(new(big.Rat).Add(step, one))
	}
	n.low, n.high = 1, 0
	if low.Cmp(high) <= 0 {
		n.low, n.high = low.Int64(), high.Int64()
	}
	filter := func(list []string, from []literal) []string {
		for _, l := range from {
			if allows(l.value) {
				list = append(list, l.text)
			}
		}
		return list
	}
	n.fractions = filter(nil, fractions())
	// The schema's own bounds go in twice, to hold their own among the extremes.
	n.edges = filter(slices.Concat(n.bounds, n.bounds), extremes())
}

func (w *writer) number(s *shape, d dice) bool {
	n := &s.number
	var list []string
	var k int64
	switch class := w.pick(&d, 32); {
	case w.boundary && len(n.edges) > 0:
		d.value, d.span = d.value*32+uint64(class), d.span*32
		list = n.edges
	case class < 6:
	case class < 12:
		k = oneOf(w, &d, smallNumbers)
	case class < 14 && len(s.samples) > 0:
		list = s.samples
	case class < 17 && len(n.bounds) > 0:
		list = n.bounds
	case class < 19:
		k = int64(w.pick(&d, 256))
	case class < 25 && len(w.Numbers) > 0:
		k = oneOf(w, &d, w.Numbers) + [...]int64{0, 1, 0, -1, 0, 1}[class-19]
	case class >= 30 && len(n.fractions) > 0:
		list = n.fractions
	case class%3 == 0:
		k = 1 << w.pick(&d, 63)
	default:
		k = oneOf(w, &d, largeNumbers)
	}
	if list == nil && n.low > n.high {
		list = n.bounds
		if list == nil {
			w.put("0")
			return false
		}
	}
	switch {
	case list != nil:
		w.put(oneOf(w, &d, list))
	case n.step != nil:
		w.put(decimal(times(big.NewInt(n.fold(k)), n.step)))
	default:
		w.out = strconv.AppendInt(w.out, n.fold(k), 10)
	}
	return true
}

// fold brings k into range. Clamping would turn most choices into a bound.
func (n *numberShape) fold(k int64) int64 {
	if n.low <= k && k <= n.high {
		return k
	}
	distance := uint64(max(k, -k)) % (uint64(n.high-n.low) + 1)
	if n.high < 0 || n.low == math.MinInt64 {
		return n.high - int64(distance)
	}
	return n.low + int64(distance)
}
