package inproc

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"sync"

	fuzzheaders "github.com/AdaLogics/go-fuzz-headers"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

type settingsKey struct{}

// caseSettings hands the settings of one case to the target.
type caseSettings struct {
	mu    sync.Mutex
	given testcase.Settings
	// used is what the target got, as JSON. It stays zero if the target does not ask, or gets a zero struct.
	used  testcase.Settings
	asked bool
	err   error
	// onUse may be nil.
	onUse func(testcase.Settings)
}

// FillSettings sets the struct that into points to from the case that ctx belongs to, if there is one.
func FillSettings(ctx context.Context, into any) {
	s, ok := ctx.Value(settingsKey{}).(*caseSettings)
	if !ok {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.asked = true; !s.given.Given() {
		return
	}
	if s.given.Form == testcase.Valid {
		s.given = generateSettings(s.given.Data, reflect.TypeOf(into).Elem())
	}
	// The target gets what a saved case will hold, so the values go by way of JSON even when they were generated.
	decoder := json.NewDecoder(bytes.NewReader([]byte(s.given.Data)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		s.err = fmt.Errorf("the settings %s do not fit %s: %w", s.given, reflect.TypeOf(into).Elem(), err)
	}
	if !reflect.ValueOf(into).Elem().IsZero() {
		s.used = s.given
	}
	if s.onUse != nil {
		s.onUse(s.used)
	}
}

func generateSettings(decisions string, of reflect.Type) testcase.Settings {
	// The library gives up when its bytes run out, so more follow from those that were given.
	more := make([]byte, 1024)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(decisions))).Read(more)
	value := reflect.New(of).Interface()
	_ = fuzzheaders.NewConsumer(append([]byte(decisions), more...)).GenerateStruct(value) // what it has filled is good
	text, _ := json.Marshal(value)
	if v, err := jsontree.Parse(string(text)); err != nil || !testcase.Storable(v) {
		text = []byte("{}") // JSON has no NaN, for one
	}
	return testcase.Settings{Form: testcase.JSON, Data: string(text)}
}

// conclude writes into a run what the target was set up with.
func (s *caseSettings) conclude(run *peer.Run, mutated bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if run.Case.Settings, run.HasSettings = s.used, s.asked; s.used.Given() {
		run.Err = nil // a target may refuse settings that make no sense together
	}
	if s.err != nil && !mutated { // a mutated case may be another target's
		run.Err = s.err
	}
}
