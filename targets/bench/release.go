package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A release is a build of some targets.
type release struct {
	name string
	// pkg holds the fuzz functions.
	pkg string
	// funcs are those to fuzz, if not all.
	funcs []string
	// modfile names a file in targets/versions, if the release is not that of go.mod.
	modfile string
	// node is set for a Node program, in place of the fields above.
	node *nodeProgram
	// fixedIn is set for a release whose bugs are counted.
	fixedIn *release
	// covered are the packages whose statements are counted.
	covered []string
}

const goSDKPath, mcpGoPath = "github.com/modelcontextprotocol/go-sdk/", "github.com/mark3labs/mcp-go/"

var (
	goSDK = release{name: "go-sdk-v1.9.1", pkg: "./gosdk", covered: []string{goSDKPath + "mcp"}}
	mcpGo = release{name: "mcp-go-v1.10.0", pkg: "./mcpgo", covered: []string{mcpGoPath + "server", mcpGoPath + "client"}}
	leaky = release{name: "leaky", pkg: "./bench/testdata/leaky"}

	goSDK11 = release{name: "go-sdk-v1.1.0", pkg: goSDK.pkg, modfile: "go-sdk-v1.1.0", fixedIn: &goSDK}
	goSDK17 = release{name: "go-sdk-v1.7.0", pkg: goSDK.pkg, modfile: "go-sdk-v1.7.0", fixedIn: &goSDK}
	mcpGo43 = release{name: "mcp-go-v0.43.0", pkg: mcpGo.pkg, modfile: "mcp-go-v0.43.0", fixedIn: &mcpGo}

	pinned = []release{goSDK11, goSDK17, mcpGo43}
	newest = []release{goSDK, mcpGo}

	releases = slices.Concat(pinned, publicReleases, newest, []release{leaky})
)

func (r release) isNewest() bool {
	return slices.ContainsFunc(newest, func(other release) bool { return other.name == r.name })
}

// target returns the last arguments of an mcpfuzz command that runs in the targets module.
func (r release) target(module string) ([]string, error) {
	if r.modfile == "" {
		return []string{r.pkg}, nil
	}
	modfile := filepath.Join(module, "versions", r.modfile+".mod")
	data, err := os.ReadFile(modfile)
	if err != nil {
		return nil, err
	}
	first, _, _ := strings.Cut(string(data), "\n")
	tags, ok := strings.CutPrefix(first, "// tags: ")
	if !ok {
		return nil, fmt.Errorf("%s does not start with its build tags", modfile)
	}
	return []string{"--modfile", modfile, "--tags", strings.TrimSpace(tags), r.pkg}, nil
}
