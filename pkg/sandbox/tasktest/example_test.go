package tasktest_test

import (
	"fmt"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func ExampleLog() {
	log, text := tasktest.Log()
	log.Warn("the stream is not watched")
	fmt.Print(text)
	// Output: level=warning msg=the stream is not watched
}
