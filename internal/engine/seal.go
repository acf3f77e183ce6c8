package engine

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
)

// sealSize makes a chance match about one in half a million.
const sealSize = 12

// seal marks an input of the fixed pass. The mark is a checksum spelled in step
// separators, so it changes no case, and no mutant inherits it.
func seal(input []byte) []byte {
	const firstSeparator, separators = 0xf9, 3
	marked := bytes.Clone(input)
	for sum, i := crc32.ChecksumIEEE(input), 0; i < sealSize; sum, i = sum/separators, i+1 {
		marked = append(marked, firstSeparator+byte(sum%separators))
	}
	return marked
}

func sealed(input []byte) bool {
	return len(input) > sealSize && bytes.Equal(input, seal(input[:len(input)-sealSize]))
}

// sealID names a sealed input, and is empty for any other.
func sealID(input []byte) string {
	if !sealed(input) {
		return ""
	}
	sum := sha256.Sum256(input)
	return hex.EncodeToString(sum[:8])
}
