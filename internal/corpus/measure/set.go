package measure

import "math/bits"

// A Set holds small numbers, which here stand for features. The zero Set is empty.
type Set []uint64

// Add adds a number.
func (s *Set) Add(n int) {
	s.grow(n/64 + 1)
	(*s)[n/64] |= 1 << (n % 64)
}

func (s *Set) grow(words int) {
	if words > len(*s) {
		*s = append(*s, make(Set, words-len(*s))...)
	}
}

// Include adds all that another set holds.
func (s *Set) Include(other Set) {
	s.grow(len(other))
	for i, word := range other {
		(*s)[i] |= word
	}
}

// Without returns what s holds and other does not.
func (s Set) Without(other Set) Set {
	rest := append(Set(nil), s...)
	for i := range min(len(s), len(other)) {
		rest[i] &^= other[i]
	}
	return rest
}

// Within returns what both sets hold.
func (s Set) Within(other Set) Set { return s.Without(s.Without(other)) }

// Len returns how many numbers s holds.
func (s Set) Len() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}
