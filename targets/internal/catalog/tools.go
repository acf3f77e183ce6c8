// Package catalog describes what the target servers offer, and holds the parts
// of their handlers that need no SDK. Every SDK thus serves the same tools, and
// a case found against one can be replayed against another.
package catalog

import "encoding/json"

// A Tool describes a tool without its handler.
type Tool struct {
	Name        string
	Description string
	Input       json.RawMessage // a JSON Schema
	Output      json.RawMessage // a JSON Schema, or nil
	Writes      bool            // the tool lacks readOnlyHint
}

// The tools. A server leaves out those that its SDK cannot express.
var (
	Echo     = tool("echo", "Returns its text.", textSchema)
	Slow     = tool("slow", "Takes 400 ms.", emptySchema)
	Wait     = tool("wait", "Takes the given time.", waitMillis.schema("ms"))
	Progress = tool("progress", "Reports progress, with no pause between reports.", burstCount.schema("count"))
	Large    = tool("large", "Returns a long text.", largeBytes.schema("bytes"))
	Log      = tool("log", "Logs its text at several levels.", textSchema)
	Content  = tool("content", "Returns each kind of content that the revision has.", emptySchema)
	Fail     = tool("fail", "Reports a tool error.", emptySchema)
	Reject   = tool("reject", "Fails with a protocol error.", emptySchema)
	Route    = tool("route", "Returns arguments that are mirrored in HTTP headers.", routeSchema)
	Sort     = Tool{Name: "sort", Description: "Sorts numbers.", Input: []byte(sortSchema), Output: []byte(sortedSchema)}
	Save     = Tool{Name: "save", Description: "Claims to write, but only returns its text.", Input: []byte(textSchema), Writes: true}

	Sample          = tool("sample", "Asks the client for a model's reply.", emptySchema)
	SampleWithTools = tool("sample_with_tools", "Asks for the reply of a model that may use tools.", emptySchema)
	Elicit          = tool("elicit", "Asks the user to fill in a form.", emptySchema)
	ElicitURL       = tool("elicit_url", "Asks the user to visit a page.", emptySchema)
	SignIn          = tool("sign_in", "Fails until the user has visited a page.", emptySchema)
	Roots           = tool("roots", "Lists the client's roots.", emptySchema)
	Ping            = tool("ping", "Pings the client.", emptySchema)
	Interview       = tool("interview", "Asks for input in two rounds.", emptySchema)

	ChangeLists   = tool("change_lists", "Adds or removes a tool, a prompt and resources.", changeSchema)
	ChangeSession = tool("change_session", "Changes the lists of the calling session only.", changeSchema)
	Extra         = tool("extra", "Returns its text. It comes and goes.", textSchema)
	Touch         = tool("touch", "Tells subscribers that the readme has changed.", emptySchema)
	Announce      = tool("announce", "Tells the calling session that the lists and the readme have changed.", emptySchema)
	Poll          = tool("poll", "Closes its event stream, and answers 400 ms later.", emptySchema)
	Job           = tool("job", "Takes 400 ms, as a task if asked to.", emptySchema)
	Task          = tool("task", "Takes 400 ms, always as a task.", emptySchema)
)

func tool(name, description, input string) Tool {
	return Tool{Name: name, Description: description, Input: []byte(input)}
}

const (
	emptySchema  = `{"type":"object"}`
	textSchema   = `{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`
	changeSchema = `{"type":"object","properties":{"remove":{"type":"boolean","default":false}}}`

	routeSchema = `{"type":"object","required":["region"],"properties":{
		"region":{"type":"string","x-mcp-header":"Region"},
		"shard":{"type":"integer","x-mcp-header":"Shard"},
		"options":{"type":"object","properties":{"trace":{"type":"boolean","x-mcp-header":"Trace"}}}}}`

	sortSchema = `{"type":"object","required":["values"],"additionalProperties":false,"properties":{
		"values":{"type":"array","items":{"type":"number"},"maxItems":1000},
		"order":{"type":"string","enum":["up","down"],"default":"up"},
		"label":{"type":"string","pattern":"^[a-z]*$","maxLength":16,"default":"values"}}}`

	sortedSchema = `{"type":"object","required":["values"],"properties":{
		"values":{"type":"array","items":{"type":"number"}},
		"label":{"type":"string","default":"values"}}}`
)
