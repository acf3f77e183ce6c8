package linecov

import (
	"slices"
	"testing"
)

func TestMergeAndWrite(t *testing.T) {
	s := Set{}
	s.Add(File{"a\nb", []int{1, 3, 4, 7, 9}, []int{7}}, File{"a\nb", []int{9, 7, 1}, []int{1}})
	files := s.Files()
	if got, want := files[0].Unreached(), [][2]int{{3, 4}, {9, 9}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got, want := string(LCOV(files)), "SF:a b\nDA:1,1\nDA:3,0\nDA:4,0\nDA:7,1\nDA:9,0\nLF:5\nLH:2\nend_of_record\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
