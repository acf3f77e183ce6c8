package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// The arguments of the tools. Not every SDK checks arguments against the schema
// or applies its defaults, so the handlers rely on neither.
type (
	NoArgs   struct{}
	TextArgs struct {
		Text string `json:"text"`
	}
	WaitArgs struct {
		Millis *float64 `json:"ms"`
	}
	ProgressArgs struct {
		Count *float64 `json:"count"`
	}
	LargeArgs struct {
		Bytes *float64 `json:"bytes"`
	}
	ChangeArgs struct {
		Remove bool `json:"remove"`
	}
	SortArgs struct {
		Values []float64 `json:"values"`
		Order  string    `json:"order"`
		Label  string    `json:"label"`
	}
)

// Sorted is the structured output of [Sort].
type Sorted struct {
	Values []float64 `json:"values"`
	Label  string    `json:"label,omitempty"`
}

// An amount is an optional integer argument, bounded so that no call runs away.
type amount struct{ preset, limit int }

var (
	waitMillis = amount{preset: 600, limit: 2000}
	burstCount = amount{preset: 30, limit: 300}
	largeBytes = amount{preset: 64 << 10, limit: 2 << 20}
)

func (a amount) schema(name string) string {
	const format = `{"type":"object","properties":{%q:{"type":"integer","minimum":0,"maximum":%d,"default":%d}}}`
	return fmt.Sprintf(format, name, a.limit, a.preset)
}

// of takes a float because JSON Schema counts 1.0 and 1e2 as integers.
func (a amount) of(arg *float64) int {
	if arg == nil {
		return a.preset
	}
	return int(max(0, min(*arg, float64(a.limit))))
}

// RunEcho handles [Echo], [Extra] and [Save].
func RunEcho(_ context.Context, args TextArgs) (string, error) { return args.Text, nil }

// RunSlow handles [Slow].
func RunSlow(ctx context.Context, _ NoArgs) (string, error) { return sleep(ctx, 400) }

// RunWait handles [Wait].
func RunWait(ctx context.Context, args WaitArgs) (string, error) {
	return sleep(ctx, waitMillis.of(args.Millis))
}

func sleep(ctx context.Context, millis int) (string, error) {
	select {
	case <-time.After(time.Duration(millis) * time.Millisecond):
		return "done", nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// RunLarge handles [Large].
func RunLarge(_ context.Context, args LargeArgs) (string, error) {
	return strings.Repeat("x", largeBytes.of(args.Bytes)), nil
}

// RunFail handles [Fail].
func RunFail(context.Context, NoArgs) (string, error) {
	return "", errors.New("this tool always fails")
}

// RunRoute handles [Route].
func RunRoute(_ context.Context, args map[string]any) (string, error) { return Describe(args, nil) }

// RunSort handles [Sort].
func RunSort(args SortArgs) Sorted {
	values := append([]float64{}, args.Values...) // never nil, which would encode as null
	slices.Sort(values)
	if args.Order == "down" {
		slices.Reverse(values)
	}
	return Sorted{Values: values, Label: args.Label}
}

// RunProgress handles [Progress]. It calls report only if the request came with
// a token that may be sent back.
func RunProgress(args ProgressArgs, token any, report func(done, total float64) error) (string, error) {
	number, isNumber := token.(float64)
	_, isString := token.(string)
	if !isString && (!isNumber || number != math.Trunc(number)) {
		return "no progress token", nil
	}
	total := burstCount.of(args.Count)
	for i := range total {
		if err := report(float64(i+1), float64(total)); err != nil {
			return "", err
		}
	}
	return "done", nil
}

// Describe turns the outcome of a request to the client into that of a tool.
func Describe(v any, err error) (string, error) {
	if err != nil {
		return "", err
	}
	data, err := json.Marshal(v)
	return string(data), err
}

// Lacks returns the error of a tool that needs a capability which the client
// did not declare.
func Lacks(capability string) error {
	return fmt.Errorf("the client does not support %s", capability)
}
