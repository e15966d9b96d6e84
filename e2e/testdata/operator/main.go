// Command operator stands in for HyperShift's: its install ends at once, and otherwise it runs until it is stopped.
package main

import (
	"log"
	"os"
	"slices"
	"time"
)

func main() {
	switch {
	case !slices.Contains(os.Args, "install"):
		time.Sleep(24 * time.Hour)
	case os.Getenv("INSTALL") == "fails":
		log.Fatal("this image cannot be installed")
	}
}
