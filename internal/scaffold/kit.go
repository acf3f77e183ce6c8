package scaffold

import (
	"fmt"
	"go/types"
	"path"
	"slices"
	"strings"
)

const (
	goSDK = "github.com/modelcontextprotocol/go-sdk"
	mcpGo = "github.com/mark3labs/mcp-go"

	mcpGoTransport = mcpGo + "/client/transport"
)

// A kit is one side of one SDK. Its subject is the type that a recipe builds.
type kit struct {
	sdk, side string
	module    string
	pkg       string // declares the subject and its creator
	subject   string
	creator   string
	// bare is the creator's arguments for a subject with no options; %s is the name of pkg.
	bare string
	// transport is set if the subject is tied to one. It is the type in which the test passes its own.
	transport string
}

var (
	mcpGoClient  = &kit{"mcp-go", "client", mcpGo, mcpGo + "/client", "Client", "NewClient", "", mcpGoTransport + ".Interface"}
	goSDKSession = &kit{"go-sdk", "client", goSDK, goSDK + "/mcp", "ClientSession", "NewClient", "", goSDK + "/mcp.Transport"}

	// Servers come first: a module with both mostly has the client to try the server out.
	kits = []*kit{
		{"go-sdk", "server", goSDK, goSDK + "/mcp", "Server", "NewServer", `&%s.Implementation{Name: "mcpfuzz", Version: "0.0.0"}, nil`, ""},
		{"mcp-go", "server", mcpGo, mcpGo + "/server", "MCPServer", "NewMCPServer", `"mcpfuzz", "0.0.0", %s.WithToolCapabilities(true)`, ""},
		{"go-sdk", "client", goSDK, goSDK + "/mcp", "Client", "NewClient", `&%s.Implementation{Name: "mcpfuzz", Version: "0.0.0"}, nil`, ""},
		goSDKSession,
		mcpGoClient,
	}
)

func (k *kit) isSubject(t types.Type) bool {
	return typeKey(t) == "*"+k.pkg+"."+k.subject
}

// An effect is something that running a piece of code does.
type effect int

const (
	creates    effect = 1 << iota // makes a subject
	configures                    // registers something on one
	serves                        // runs one, and perhaps never returns
	mounts                        // prepares to serve, or changes the whole process
	dials                         // picks a client's transport, which the test must supply
	addsFlags                     // panics the second time
	readsEnv
)

// effect classifies a function from outside the user's module.
func (k *kit) effect(fn *types.Func) effect {
	if fn.Pkg() == nil {
		return 0
	}
	name, method := fn.Name(), fn.Signature().Recv() != nil
	switch path := fn.Pkg().Path(); {
	case path == k.pkg:
		return k.sdkEffect(fn)
	case k == mcpGoClient && path == mcpGoTransport && strings.HasPrefix(name, "New"):
		return dials
	case path == "net/http" && hasPrefix(name, "ListenAndServe", "ServeTLS"), path == "net/http" && name == "Serve",
		path == "net" && strings.HasPrefix(name, "Listen"):
		return serves
	case path == "net/http" && !method && hasPrefix(name, "Handle"), path == "os/signal":
		return mounts
	case isFlagPackage(path) && !method && !hasPrefix(name, "New", "Arg", "NArg", "Lookup", "Parsed"):
		return addsFlags
	case path == "os" && (name == "Getenv" || name == "LookupEnv"):
		return readsEnv
	}
	return 0
}

func (k *kit) sdkEffect(fn *types.Func) effect {
	name, sig := fn.Name(), fn.Signature()
	onSubject := sig.Recv() != nil && k.isSubject(sig.Recv().Type()) || sig.Params().Len() > 0 && k.isSubject(sig.Params().At(0).Type())
	switch {
	case name == k.creator:
		return creates
	case sig.Recv() == nil && sig.Results().Len() > 0 && k.isSubject(sig.Results().At(0).Type()) && k == mcpGoClient:
		return creates | dials
	case onSubject && hasPrefix(name, "Add", "Set", "Use", "Enable", "On", "Register") && name != "SetLevel":
		return configures
	case k.side == "client":
		if onSubject {
			return serves
		}
	case slices.Contains([]string{"Run", "ServeStdio", "Listen", "Start"}, name), onSubject && name == "Connect":
		return serves
	case hasPrefix(name, "NewStreamableHTTP", "NewSSE", "NewStdioServer"):
		return mounts
	}
	return 0
}

// isHandler reports whether sig is that of a function which the SDK calls with a message.
func (k *kit) isHandler(sig *types.Signature) bool {
	for param := range sig.Params().Variables() {
		key, _, _ := strings.Cut(strings.TrimPrefix(typeKey(param.Type()), "*"), "[")
		if strings.HasPrefix(key, k.module+"/") && (strings.HasSuffix(key, "Request") || strings.HasSuffix(key, "Notification")) {
			return true
		}
	}
	return false
}

// advice says what to write so that the next attempt succeeds.
func (k *kit) advice() string {
	pkg, params := path.Base(k.pkg), ""
	if k.transport != "" {
		params = "t " + path.Base(k.transport)
	}
	return fmt.Sprintf("Write a function that builds the %s with its handlers and does not run it, "+
		"then run mcpfuzz init again:\n\n\tfunc New%s(%s) *%s.%s",
		k.side, k.title(), params, pkg, k.subject)
}

func (k *kit) title() string { return strings.ToUpper(k.side[:1]) + k.side[1:] }

func isFlagPackage(path string) bool { return path == "flag" || path == "github.com/spf13/pflag" }

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}

// typeKey spells t with full import paths, and sees through an alias.
func typeKey(t types.Type) string {
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		return "*" + typeKey(p.Elem())
	}
	return types.TypeString(types.Unalias(t), nil)
}
