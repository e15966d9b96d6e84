package catalog

import (
	"bytes"
	"fmt"
	"strings"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/task"
)

type page struct{ bytes.Buffer }

func newPage(source, title, text string) *page {
	p := new(page)
	fmt.Fprintf(p, "<!-- Generated from %s by `make generate`. -->\n\n", source)
	fmt.Fprintf(p, "# %s\n\n%s\n", title, strings.TrimSpace(text))
	return p
}

var tableText = strings.NewReplacer("|", `\|`, "\n", " ", "<", "&lt;")

// inputs writes a table of params, settings or flags, if there are any.
func (p *page) inputs(heading, intro string, fields []task.Field) {
	if len(fields) == 0 {
		return
	}
	fmt.Fprintf(p, "\n## %s\n\n", heading)
	if intro != "" {
		fmt.Fprintf(p, "%s\n\n", intro)
	}
	p.WriteString("| Name | Default | Meaning |\n|---|---|---|\n")
	for _, field := range fields {
		fmt.Fprintf(p, "| `%s` |%s| %s |\n", field.Name, defaultCell(field), tableText.Replace(field.Help))
	}
}

func defaultCell(field task.Field) string {
	switch {
	case field.Required:
		return " required "
	case field.Default == "":
		return " "
	}
	return " `" + field.Default + "` "
}

// results writes a table of results, if there are any.
func (p *page) results(fields []task.Field) {
	if len(fields) == 0 {
		return
	}
	p.WriteString("\n## Results\n\n| Name | Meaning |\n|---|---|\n")
	for _, field := range fields {
		fmt.Fprintf(p, "| `%s` | %s |\n", field.Name, tableText.Replace(field.Help))
	}
}

func taskReadme(declared task.Interface) []byte {
	aboutSettings := "These go under `spec.data.nightshift." + declared.Name + "` in the ReleasePlanAdmission. " +
		"On a laptop each is also a flag."
	const aboutFlags = "A Pipeline cannot set these. `--help` also lists the flags that every task has."

	p := newPage("main.go", declared.Name, declared.Summary+"\n\n"+declared.Description)
	p.inputs("Params", "", declared.Params)
	p.inputs("Settings", aboutSettings, declared.Settings)
	p.results(declared.Results)
	p.inputs("Local flags", aboutFlags, declared.Flags)
	fmt.Fprintf(p, "\n## In the pod\n\nThe step is limited to %d MiB of memory.\n", declared.MemoryMiB)
	for _, secret := range declared.Secrets {
		fmt.Fprintf(p, "The key `%s` of the Secret that `%s` names is mounted at `%s`.\n",
			secret.Key, secret.Param, secret.Path)
	}
	return p.Bytes()
}

// describe says what a pipeline task is, and when it runs.
func (c *Catalog) describe(use pipelinev1.PipelineTask, defaults tekton.Variables) string {
	text := fmt.Sprintf("`%s`: written in the Pipeline.", use.Name)
	if task := c.ours(use); task != nil {
		text = fmt.Sprintf("[%s](../../tasks/%[1]s/README.md): %s", task.Name, c.Interfaces[task.Name].Summary)
		if use.Name != task.Name {
			text += fmt.Sprintf(" Here it is called `%s`.", use.Name)
		}
	} else if use.TaskRef != nil {
		origin, _ := tekton.Origin(use.TaskRef.Name, use.TaskRef.ResolverRef, defaults)
		text = fmt.Sprintf("`%s`: the Task `%s`.", use.Name, origin)
	}
	if use.Description != "" {
		text += " " + tableText.Replace(strings.TrimSpace(use.Description))
	}
	for _, condition := range use.When {
		text += fmt.Sprintf(" Only when `%s %s %s`.", condition.Input, condition.Operator, condition.Values)
	}
	if use.OnError == pipelinev1.PipelineTaskContinue {
		text += " Its failure does not fail the run."
	}
	return text
}

func (c *Catalog) pipelineReadme(source string, e entry) []byte {
	pipeline := e.pipeline
	p := newPage(source, pipeline.Name, pipeline.Spec.Description)
	defaults := tekton.Defaults(pipeline.Spec.Params)
	p.WriteString("\n## Order\n\n")
	for i, use := range c.stepOrder(e.tasks) {
		fmt.Fprintf(p, "%d. %s\n", i+1, c.describe(use, defaults))
	}
	if len(e.tasks.Spec.Finally) > 0 {
		p.WriteString("\nAt the end, whether or not a task has failed:\n\n")
	}
	for _, use := range e.tasks.Spec.Finally {
		fmt.Fprintf(p, "- %s\n", c.describe(use, defaults))
	}
	var params, results []task.Field
	for _, param := range pipeline.Spec.Params {
		field := task.Field{Name: param.Name, Help: param.Description, Required: param.Default == nil}
		if param.Default != nil {
			field.Default = param.Default.StringVal
		}
		params = append(params, field)
	}
	for _, result := range pipeline.Spec.Results {
		results = append(results, task.Field{Name: result.Name, Help: result.Description})
	}
	p.inputs("Params", "", params)
	p.results(results)
	return p.Bytes()
}
