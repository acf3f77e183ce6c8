package engine

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
)

// markSize makes a chance match about one in half a million.
const markSize = 12

// mark marks an input of the fixed pass. The mark is a checksum spelled in step
// separators, so it changes no case, and no mutant inherits it.
func mark(input []byte) []byte {
	const firstSeparator, separators = 0xf9, 3
	marked := bytes.Clone(input)
	for sum, i := crc32.ChecksumIEEE(input), 0; i < markSize; sum, i = sum/separators, i+1 {
		marked = append(marked, firstSeparator+byte(sum%separators))
	}
	return marked
}

func isMarked(input []byte) bool {
	return len(input) > markSize && bytes.Equal(input, mark(input[:len(input)-markSize]))
}

// fixedID names a marked input, and is empty for any other.
func fixedID(input []byte) string {
	if !isMarked(input) {
		return ""
	}
	sum := sha256.Sum256(input)
	return hex.EncodeToString(sum[:8])
}
