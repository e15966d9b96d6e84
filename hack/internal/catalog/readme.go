package catalog

import (
	"bytes"
	"fmt"
	"strings"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/pkg/task"
)

type page struct{ bytes.Buffer }

func newPage(source, title, text string) *page {
	p := new(page)
	fmt.Fprintf(p, "<!-- Generated from %s by `make generate`. -->\n\n# %s\n\n%s\n", source, title, strings.TrimSpace(text))
	return p
}

var tableText = strings.NewReplacer("|", `\|`, "\n", " ", "<", "&lt;")

func (p *page) table(heading, intro string, fields []task.Field, withDefaults bool) {
	if len(fields) == 0 {
		return
	}
	fmt.Fprintf(p, "\n## %s\n\n", heading)
	if intro != "" {
		fmt.Fprintf(p, "%s\n\n", intro)
	}
	if withDefaults {
		p.WriteString("| Name | Default | Meaning |\n|---|---|---|\n")
	} else {
		p.WriteString("| Name | Meaning |\n|---|---|\n")
	}
	for _, field := range fields {
		fmt.Fprintf(p, "| `%s` | ", field.Name)
		switch {
		case !withDefaults:
		case field.Required:
			p.WriteString("required | ")
		case field.Default == "":
			p.WriteString("| ")
		default:
			fmt.Fprintf(p, "`%s` | ", field.Default)
		}
		fmt.Fprintf(p, "%s |\n", tableText.Replace(field.Help))
	}
}

func taskReadme(face task.Interface) []byte {
	p := newPage("main.go", face.Name, face.Summary+"\n\n"+face.Description)
	p.table("Params", "", face.Params, true)
	p.table("Settings", fmt.Sprintf("These go under `spec.data.nightshift.%s` in the ReleasePlanAdmission. On a laptop each is also a flag.", face.Name), face.Settings, true)
	p.table("Results", "", face.Results, false)
	p.table("Local flags", "A Pipeline cannot set these. `--help` also lists the flags that every task has.", face.Flags, true)
	fmt.Fprintf(p, "\n## In the pod\n\nThe step is limited to %d MiB of memory.\n", face.MemoryMiB)
	for _, secret := range face.Secrets {
		fmt.Fprintf(p, "The key `%s` of the Secret that `%s` names is mounted at `%s`.\n", secret.Key, secret.Param, secret.Path)
	}
	return p.Bytes()
}

func pipelineReadme(source string, pipeline *v1.Pipeline, tasks []task.Field) []byte {
	p := newPage(source, pipeline.Name, pipeline.Spec.Description)
	p.WriteString("\n## Order\n\n")
	for i, t := range tasks {
		fmt.Fprintf(p, "%d. [%s](../../tasks/%[2]s/README.md): %s\n", i+1, t.Name, t.Help)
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
	p.table("Params", "", params, true)
	p.table("Results", "", results, false)
	return p.Bytes()
}
