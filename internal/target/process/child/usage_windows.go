package child

import (
	"math"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const shortestPause, longestPause = 10 * time.Millisecond, 100 * time.Millisecond

// jobMemoryLimit is where the system refuses a job more memory. That tells us nothing,
// so it lies a little above the limit at which a look ends the job and says why.
func jobMemoryLimit(maxMemory int64) uintptr {
	return uintptr(min(uint64(maxMemory)+uint64(maxMemory)/8, math.MaxInt))
}

// usageOf returns the most memory that each job has committed.
func usageOf(groups map[*group]*Process) map[*group]usage {
	used := map[*group]usage{}
	for g := range groups {
		var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
		class, size := int32(windows.JobObjectExtendedLimitInformation), uint32(unsafe.Sizeof(info))
		if windows.QueryInformationJobObject(g.job, class, uintptr(unsafe.Pointer(&info)), size, nil) == nil {
			used[g] = usage{memory: int64(info.PeakJobMemoryUsed)}
		}
	}
	return used
}
