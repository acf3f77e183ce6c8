package measure

import (
	"math/big"
	"math/bits"
)

// A Set holds small numbers, which here stand for features. The zero Set is empty. A copy shares
// its memory with the original, so only one of the two may be added to.
type Set struct{ bits big.Int }

// Add adds a number.
func (s *Set) Add(n int) { s.bits.SetBit(&s.bits, n, 1) }

// Include adds all that another set holds.
func (s *Set) Include(other Set) { s.bits.Or(&s.bits, &other.bits) }

// Without returns what s holds and other does not.
func (s Set) Without(other Set) Set { return Set{*new(big.Int).AndNot(&s.bits, &other.bits)} }

// Within returns what both sets hold.
func (s Set) Within(other Set) Set { return Set{*new(big.Int).And(&s.bits, &other.bits)} }

// Len returns how many numbers s holds.
func (s Set) Len() (n int) {
	for _, word := range s.bits.Bits() {
		n += bits.OnesCount(uint(word))
	}
	return n
}
