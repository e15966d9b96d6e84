package example

import (
	"fmt"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func main() {
	log, text := tasktest.Log()
	log.Warn("the stream is not watched")
	fmt.Print(text)
}
