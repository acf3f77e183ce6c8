package scaffold

import (
	"embed"
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"slices"
	"strings"
	"text/template"

	"golang.org/x/tools/go/packages"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
)

//go:embed templates
var templates embed.FS

// A clientCall is one arm of the generated Session.
type clientCall struct {
	Method, Func string
	// Void marks a function that returns only an error, and Bare one that takes no request.
	Void, Bare bool
}

// clientFuncs names the function for each method, in go-sdk and then in mcp-go if that differs.
var clientFuncs = [][]string{
	{"ping", "Ping"},
	{"server/discover", "Discover"},
	{"tools/list", "ListTools"},
	{"tools/call", "CallTool"},
	{"prompts/list", "ListPrompts"},
	{"prompts/get", "GetPrompt"},
	{"resources/list", "ListResources"},
	{"resources/templates/list", "ListResourceTemplates"},
	{"resources/read", "ReadResource"},
	{"resources/subscribe", "Subscribe"},
	{"resources/unsubscribe", "Unsubscribe"},
	{"completion/complete", "Complete"},
	{"logging/setLevel", "SetLoggingLevel", "SetLevel"},
}

// render returns the test file and the names of its fuzz functions. Call it once.
func (r *recipe) render(shippedOnly bool) (text []byte, funcs []string, err error) {
	sdk := r.sdkPackage()
	transports := r.transports(sdk, shippedOnly)
	data := map[string]any{
		"Side": r.kit.side, "Builder": "newFuzz" + r.kit.title(), "Origin": r.origin, "Gaps": r.gaps,
		"Subject": "*" + r.names.qualifier(sdk) + "." + r.kit.subject, "Lines": r.lines, "Result": r.result, "Shared": r.shared,
		"Stdio": slices.Contains(transports, profile.Stdio), "HTTP": slices.Contains(transports, profile.HTTP),
		"Calls": r.clientCalls(sdk),
	}
	if dot := strings.LastIndex(r.kit.transport, "."); dot > 0 {
		data["Transport"] = transportParam + " " + r.names.use(r.kit.transport[:dot]) + r.kit.transport[dot:]
	}
	return r.execute(r.kit.sdk+"-"+r.kit.side+".tmpl", data)
}

// transports returns those to write a fuzz function for, and notes what is left out or not shipped.
func (r *recipe) transports(sdk *types.Package, shippedOnly bool) []profile.Transport {
	all := []profile.Transport{profile.Stdio, profile.HTTP}
	if r.kit.module == goSDK && sdk.Scope().Lookup("IOTransport") == nil {
		all, r.notes = all[1:], append(r.notes, "This version of go-sdk has no IOTransport, so only HTTP is fuzzed.")
	} else if r.kit.pkg == mcpGo+"/server" && sdk.Scope().Lookup("NewStreamableHTTPServer") == nil {
		all, r.notes = all[:1], append(r.notes, "This version of mcp-go has no Streamable HTTP server, so only stdio is fuzzed.")
	}
	shipped := r.kit.shipped(maps.Values(r.info.Uses))
	kept := slices.DeleteFunc(slices.Clone(all), func(t profile.Transport) bool { return !slices.Contains(shipped, t) })
	others := slices.DeleteFunc(slices.Clone(all), func(t profile.Transport) bool { return slices.Contains(shipped, t) })
	note := fmt.Sprintf("Your module uses %s, and does not ship %s", titles(shipped), titles(others))
	switch {
	case len(shipped) == 0 || len(others) == 0: // a library leaves the choice to its users
	case len(kept) == 0:
		r.notes = append(r.notes, note+". The test reaches your handlers through those all the same.")
	case shippedOnly:
		r.notes = append(r.notes, note+", which the test leaves out.")
		return kept
	default:
		r.notes = append(r.notes, note+". The test fuzzes that too: delete its function, or give init --shipped-only.")
	}
	return all
}

func (r *recipe) execute(name string, data any) (text []byte, funcs []string, err error) {
	declared := map[string]string{}
	t, err := template.New("").Funcs(template.FuncMap{
		"pkg":     r.names.use,
		"program": func() string { return r.names.use(harnessModule + "/fuzz/program") },
		"list":    goList,
		"fuzz":    func() string { return r.names.use(harnessModule + "/fuzz") },
		"sdk":     func(pkg string) string { return r.names.use(r.kit.module + "/" + pkg) },
		"name": func(want string) string {
			if declared[want] == "" {
				declared[want] = r.names.global(want)
				if strings.HasPrefix(want, "Fuzz") {
					funcs = append(funcs, declared[want])
				}
			}
			return declared[want]
		},
	}).ParseFS(templates, "templates/*.tmpl")
	if err != nil {
		return nil, nil, err
	}
	var body strings.Builder
	if err := t.ExecuteTemplate(&body, name, data); err != nil {
		return nil, nil, err
	}
	text, err = format.Source(fmt.Appendf(nil, "package %s\n\n%s\n%s", r.host.Name, r.names.importBlock(), &body))
	return text, funcs, err
}

func goList(words []string) string { return fmt.Sprintf("%#v", append([]string{}, words...)) }

// sdkPackage returns the package of the subject, as the user's version has it.
// A package that imports it directly has it complete.
func (r *recipe) sdkPackage() *types.Package {
	for pkg := range packages.Postorder(r.pkgs) {
		if pkg.PkgPath == r.kit.pkg && pkg.Types != nil {
			return pkg.Types
		}
	}
	return types.NewPackage(r.kit.pkg, "mcp")
}

func (r *recipe) clientCalls(sdk *types.Package) []clientCall {
	session := sdk.Scope().Lookup("ClientSession")
	if r.kit == mcpGoClient {
		session = sdk.Scope().Lookup("Client")
	}
	if r.kit.side != "client" || session == nil {
		return nil
	}
	var calls []clientCall
	for _, entry := range clientFuncs {
		for _, name := range entry[1:] {
			obj, _, _ := types.LookupFieldOrMethod(session.Type(), true, sdk, name)
			if fn, ok := obj.(*types.Func); ok {
				calls = append(calls, clientCall{entry[0], name, fn.Signature().Results().Len() == 1, fn.Signature().Params().Len() == 1})
			}
		}
	}
	return calls
}
