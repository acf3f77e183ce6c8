package record

import (
	"regexp"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/secret"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

const credentialWords = `password|passwd|passphrase|secret|token|authorization|credentials?|cookie|(?:api|access|private|secret)[-_ ]?key`

var (
	// credentialName matches the end of a name, so that maxTokens and tokenizer are none.
	credentialName = regexp.MustCompile(`(?i)(?:` + credentialWords + `)$`)
	// credentialText matches what looks like a credential wherever it stands. The group is what comes before it.
	credentialText = regexp.MustCompile(`(?i:(\b(?:bearer|basic) )[\w.~+/=-]{12,})` +
		`|(?i:((?:` + credentialWords + `)"?\s*[:=]\s*"?)[^\s"&,;]{4,})` +
		`|\beyJ[\w-]+\.[\w-]+\.[\w-]*` +
		`|\b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z])[-_][\w-]{16,}|\b(?:AKIA|ASIA|AIza)[\w-]{16,}` +
		`|(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*)`)
	userInURL = regexp.MustCompile(`://[^/\s@]+@`)
)

// eachCredential visits the strings under members that are named as credentials are.
func eachCredential(v *jsontree.Value, visit func(*jsontree.Value)) {
	v.Walk(func(v *jsontree.Value) {
		for name, member := range v.Members() {
			// With a type, it is the schema of such a member.
			if credentialName.MatchString(name) && name != "progressToken" && member.Get("type") == nil {
				member.Walk(func(v *jsontree.Value) {
					if v.Is(jsontree.String) {
						visit(v)
					}
				})
			}
		}
	})
}

// findSecrets notes the credentials of a message, so that they are also hidden where they come back under no name.
func findSecrets(secrets *secret.Set, message *jsontree.Value) {
	const longest = 4096
	eachCredential(message, func(v *jsontree.Value) {
		if len(v.Str()) <= longest {
			secrets.Add("secret", v.Str())
		}
	})
}

// scrub masks the credentials in a payload.
func scrub(secrets *secret.Set, payload string) string {
	v := jsontree.MustParse(payload)
	eachCredential(v, func(v *jsontree.Value) { *v = *jsontree.NewString(secret.Mask) })
	hide := func(text string) string {
		text = userInURL.ReplaceAllString(secrets.Hide(text), "://"+secret.Mask+"@")
		return credentialText.ReplaceAllString(text, "${1}${2}"+secret.Mask)
	}
	v.Walk(func(v *jsontree.Value) {
		if hidden := hide(v.Str()); hidden != v.Str() {
			*v = *jsontree.NewString(hidden)
		}
	})
	return v.String()
}
