package example

import (
	"fmt"

	"github.com/nightshift/nightshift/pkg/snapshot"
)

func main() {
	const spec = `{"components": [{"name": "operator", "source": {"git": {"url": "https://example.com/a"}}}]}`
	components, _ := snapshot.Parse([]byte(spec))
	_, err := components[0].Commit()
	fmt.Println(err)
}
