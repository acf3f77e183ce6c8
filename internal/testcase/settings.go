package testcase

import (
	"encoding/hex"
	"errors"
	"math/rand/v2"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// Settings are the values of a struct of the user's, as JSON or as decisions from which the target
// fills it. The zero Settings leave the struct zero, as it is when the target is learned.
type Settings struct {
	// Form is Plain, Valid or JSON.
	Form Form
	Data string
}

// Given reports whether the settings may differ from the zero struct.
func (s Settings) Given() bool { return s.Form != Plain }

func (s Settings) String() string {
	if s.Form == Valid {
		return formNames[Valid] + ":" + hex.EncodeToString([]byte(s.Data))
	}
	return s.Data
}

func parseSettings(text string) (s Settings, err error) {
	if text != "" && startsPayload(text) {
		s.Form, s.Data, err = parsePayload(text)
	}
	if err == nil && s.Form != Valid && s.Form != JSON {
		err = errors.New(`bad settings: want a JSON object on one line, such as {"Stateless":true}`)
	}
	return s, err
}

// RandomSettings returns decisions for any struct.
func RandomSettings(r *rand.Rand) Settings { return Settings{Valid, string(randomBytes(r, 16))} }

// In the byte form, a chunk that starts with one of these holds the settings.
const settingsDecisions, settingsJSON = 0xf0, 0xf1

func decodeSettings(chunk []byte) Settings {
	if chunk[0] == settingsJSON {
		return Settings{JSON, decodeContainer(NewDecisions(chunk[1:]), jsontree.Object, 0).String()}
	}
	return Settings{Valid, string(chunk[1:])}
}

func (s Settings) encode() []byte {
	if s.Form == JSON {
		return appendContainer([]byte{settingsJSON}, jsontree.MustParse(s.Data))
	}
	return append([]byte{settingsDecisions}, s.Data...)
}
