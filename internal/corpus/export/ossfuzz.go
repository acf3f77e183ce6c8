// Package export writes a corpus in the forms that take a target to make: JSON Lines
// of whole sessions, and the files that lie beside a fuzzer in OSS-Fuzz.
package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/store"
	"github.com/mcpfuzz/mcpfuzz/internal/engine"
	"github.com/mcpfuzz/mcpfuzz/internal/engine/libfuzzer"
	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/search/pass"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func learn(ctx context.Context, s *campaign.Subject) (*triage.Triager, error) {
	triager, err := s.NewTriager(campaign.Options{}, func(string, ...any) {})
	if err == nil {
		err = triager.Learn(ctx, s.Base)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	return triager, nil
}

// An input takes milliseconds, but confirming a hang on the real clock may take a minute.
const options = "[libfuzzer]\nmax_len = 2048\ntimeout = 120\n"

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// FuzzerName returns the name of the binary for a fuzz function, as in gosdk_http_server.
func FuzzerName(importPath, function string) string {
	words := path.Base(importPath) + "_" + wordStart.ReplaceAllString(strings.TrimPrefix(function, "Fuzz"), "${1}${3}_${2}${4}")
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(words), "_"), "_")
}

// OSSFuzz writes the seed corpus, dictionary, options and notes of a fuzzer into dir.
func OSSFuzz(ctx context.Context, dir, name string, s *campaign.Subject, cases []*testcase.Case) error {
	triager, err := learn(ctx, s)
	if err != nil {
		return err
	}
	notes, err := json.Marshal(libfuzzer.Notes{
		Format: libfuzzer.NotesFormat, Target: s.Section, Accepted: triager.Policy.Accepted, Constants: s.Base.Constants,
	})
	if err != nil {
		return err
	}
	seeds := engine.SeedsFor(triager.Profile(), pass.Cases(triager.Profile(), nil), append(testcase.Cases(s.Saved), cases...), 0)
	stem := filepath.Join(dir, name)
	return errors.Join(
		store.WriteInputs(stem+"_seed_corpus.zip", seeds),
		atomicfile.Write(stem+".dict", dictionary(s.Base.Side, cases)),
		atomicfile.Write(stem+".options", []byte(options)),
		atomicfile.Write(stem+libfuzzer.NotesExt, notes),
	)
}

// dictionary lists whole steps. An input is decisions and not JSON, so those are its words.
func dictionary(side schema.Side, cases []*testcase.Case) (text []byte) {
	const longest = 63 // libFuzzer takes no more
	all := slices.Clone(cases)
	for _, seed := range testcase.Seeds(side) {
		all = append(all, testcase.Decode(seed, side))
	}
	words := map[string]bool{}
	for _, c := range all {
		for i := 0; c.Target == side && i < len(c.Steps); i++ {
			step := c.Steps[i]
			if step.Form.Generated() {
				step.Data = "" // whatever follows the word will do
			}
			// The encoding is a revision, the step and a separator, which here goes first.
			encoded := c.With([]testcase.Step{step}).Encode()
			if last := len(encoded) - 1; last <= longest {
				words[string(encoded[last:])+string(encoded[1:last])] = true
			}
		}
	}
	for _, word := range slices.Sorted(maps.Keys(words)) {
		text = append(text, '"')
		for _, b := range []byte(word) {
			text = fmt.Appendf(text, `\x%02x`, b)
		}
		text = append(text, "\"\n"...)
	}
	return text
}
