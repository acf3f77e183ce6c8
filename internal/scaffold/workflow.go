package scaffold

import (
	"bytes"
	"os"
	"path/filepath"
	"text/template"
)

const (
	workflowFile = ".github/workflows/mcpfuzz.yml"
	// actionFolder is where the workflow expects a clone of this harness, whose action is not published.
	actionFolder = "tools/mcpfuzz"
)

// A workflow is what a GitHub workflow needs to know of a project.
type workflow struct {
	// Language is "Go", "Node" or "Python". SetUp holds the commands that install and build the project.
	Language string
	SetUp    []string
	// Dir is the project's folder in the repository, and Pattern is as in Result.
	Dir, Pattern string
	Action       string
}

// addWorkflow adds a workflow that runs mcpfuzz check on each push and pull request.
func (c *change) addWorkflow(result *Result, w workflow) error {
	top := repository(c.root)
	file := filepath.Join(top, filepath.FromSlash(workflowFile))
	if _, err := os.Lstat(file); err == nil {
		return existsError(file)
	}
	t, err := template.ParseFS(templates, "templates/workflow.yml")
	if err != nil {
		return err
	}
	var text bytes.Buffer
	w.Dir, w.Pattern, w.Action = relative(top, c.root), result.Pattern, actionFolder
	if err := t.Execute(&text, w); err != nil {
		return err
	}
	if c.files[file] = text.Bytes(); !exists(top, actionFolder, "action.yml") {
		result.Notes = append(result.Notes, "mcpfuzz is not published, so the workflow needs it in your repository: "+
			"git submodule add URL "+actionFolder)
	}
	return nil
}
