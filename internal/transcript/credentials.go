package transcript

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/secret"
)

// SentCredentials are the secrets that the peer has sent in headers, and that a target may therefore repeat.
type SentCredentials struct {
	// Valid are the users' own, in the order of their first use.
	Valid []Credential
	// seen are the values of headers that have been looked at, and hidden the texts to mask.
	seen, hidden []string
	masks        *secret.Set
}

// A Credential is the value of a header, less any scheme.
type Credential struct{ Header, Value string }

// credentialHeader matches the headers that are certain to hold a secret, and not the name of a user or a tenant.
var credentialHeader = regexp.MustCompile(`(?i)^authorization$|(?:api-?key|token|secret)$`)

// shortestCredential keeps a token such as "test" from being found in a text by chance.
const shortestCredential = 12

// Add notes a user's headers.
func (c *SentCredentials) Add(header http.Header) {
	for name, values := range header {
		for _, value := range values {
			if slices.Contains(c.seen, value) {
				continue
			}
			if c.seen = append(c.seen, value); !credentialHeader.MatchString(name) {
				continue
			}
			bare := value[strings.LastIndex(value, " ")+1:]
			if len(bare) >= shortestCredential {
				c.Valid = append(c.Valid, Credential{name, bare})
			} else if bare != value {
				c.hidden, c.masks = append(c.hidden, value), nil
			}
			c.AddRevealing(bare)
		}
	}
}

// AddRevealing notes a text that is to be hidden, such as a token that is nearly right.
func (c *SentCredentials) AddRevealing(text string) {
	if len(text) >= shortestCredential && !slices.Contains(c.hidden, text) {
		c.hidden, c.masks = append(c.hidden, text), nil
	}
}

// Any reports whether there is something to hide.
func (c *SentCredentials) Any() bool { return c.hidden != nil }

// Hide masks the credentials in a text.
func (c *SentCredentials) Hide(text string) string {
	if !c.Any() {
		return text
	}
	if c.masks == nil {
		c.masks = &secret.Set{}
		for _, value := range c.hidden {
			c.masks.Add("", value)
		}
	}
	return c.masks.Hide(text)
}
