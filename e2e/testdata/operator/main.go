// Command operator stands in for HyperShift's: its install succeeds at once, and otherwise it runs until it is stopped.
package main

import (
	"os"
	"slices"
	"time"
)

func main() {
	if !slices.Contains(os.Args, "install") {
		time.Sleep(24 * time.Hour)
	}
}
