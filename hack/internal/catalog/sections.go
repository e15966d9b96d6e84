package catalog

import (
	"bytes"
	"fmt"
	"go/format"
)

// sectionsFile tells every task which sections of an admission's data are for another task of this catalog.
const sectionsFile = "pkg/task/catalog_generated.go"

const sectionsHeader = "// Code generated from tasks/ by `make generate`. DO NOT EDIT." + `

package task

// catalogSettings has the keys of each task's settings, by the task's name.
var catalogSettings = map[string][]string{
`

func (c *Catalog) sections() ([]byte, error) {
	out := bytes.NewBufferString(sectionsHeader)
	for _, name := range c.taskNames() {
		fmt.Fprintf(out, "%q: {", name)
		for _, setting := range c.Interfaces[name].Settings {
			fmt.Fprintf(out, "\n%q,", setting.Name)
		}
		out.WriteString("\n},\n")
	}
	out.WriteString("}\n")
	return format.Source(out.Bytes())
}
