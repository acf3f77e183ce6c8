package process

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	sizeSyntax = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-z]+)$`)
	sizeUnits  = map[string]float64{"mb": 1e6, "gb": 1e9, "mib": 1 << 20, "gib": 1 << 30, "m": 1 << 20, "g": 1 << 30}
)

// parseMaxMemory reads the value of --max-memory. An empty one gives zero, for the default.
func parseMaxMemory(text string) (int64, error) {
	value := strings.ToLower(strings.TrimSpace(text))
	switch value {
	case "":
		return 0, nil
	case "none":
		return math.MaxInt64, nil
	}
	if found := sizeSyntax.FindStringSubmatch(value); found != nil {
		number, _ := strconv.ParseFloat(found[1], 64) // one that is too large reads as infinite
		if size := number * sizeUnits[found[2]]; size >= 1e6 && size < math.MaxInt64 {
			return int64(size), nil
		}
	}
	return 0, fmt.Errorf("bad --max-memory %q: want a size such as 512MiB or 4GB, or none", text)
}
