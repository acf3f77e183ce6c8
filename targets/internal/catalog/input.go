package catalog

import "encoding/json"

// What servers ask of clients.
const (
	Question  = "What is your name?"
	SignInURL = "https://sign-in.invalid/start"
)

// What clients answer.
const (
	Answer  = "Ada"
	Model   = "canned"
	RootURI = "file:///project"
)

// Form is the schema of the form that servers ask users to fill in.
var Form = json.RawMessage(`{"type":"object","required":["name"],"properties":{
	"name":{"type":"string","minLength":1,"maxLength":64},
	"age":{"type":"integer","minimum":0,"maximum":150,"default":36},
	"email":{"type":"string","format":"email"},
	"plan":{"type":"string","enum":["free","paid"]},
	"subscribe":{"type":"boolean","default":false}}}`)

// Fill plays a user who fills in the required fields of a form. It reports
// false, and the user should decline, if it cannot tell what a field wants.
func Fill(schema any) (map[string]any, bool) {
	var form struct {
		Required   []string
		Properties map[string]field
	}
	data, err := json.Marshal(schema)
	if err != nil || json.Unmarshal(data, &form) != nil {
		return nil, false
	}
	content := map[string]any{}
	for _, name := range form.Required {
		value := form.Properties[name].value()
		if value == nil {
			return nil, false
		}
		content[name] = value
	}
	return content, true
}

type field struct {
	Type    string
	Enum    []string
	Minimum float64
}

func (f field) value() any {
	switch {
	case len(f.Enum) > 0:
		return f.Enum[0]
	case f.Type == "string":
		return Answer
	case f.Type == "number", f.Type == "integer":
		return f.Minimum
	case f.Type == "boolean":
		return true
	}
	return nil
}
