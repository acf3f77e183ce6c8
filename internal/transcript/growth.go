package transcript

import "time"

// A Resource is something that a process can hold more and more of.
type Resource string

// The resources. Heap is measured after a collection, and Resident memory where no agent can ask for one.
const (
	Heap     Resource = "heap"
	Resident Resource = "resident memory"
	Files    Resource = "files"
	Sockets  Resource = "sockets"
	Children Resource = "children"
)

// IsMemory reports whether the resource is counted in bytes.
func (r Resource) IsMemory() bool { return r == Heap || r == Resident }

// A Growth is what became of one resource while a case was repeated.
type Growth struct {
	Resource Resource
	// Linear is set if it was still growing at an even rate, and faster than with the plain case, when the repeats ended.
	Linear bool
	// Short says that they ended before any likely bound was passed.
	Short bool
	// Each is the growth for each repeat, and Plain that for the same case with pings in place of its steps.
	Each, Plain float64
	Repeats     int
	Total       int64
	// Of names what was repeated, in the words of keys. Incidental says that not all of that need have a part in it.
	Of         []string
	Incidental bool
	// Abandoned is set if the sessions were never ended. Outlived is how long they were then seen to stay.
	Abandoned bool
	Outlived  time.Duration
}
