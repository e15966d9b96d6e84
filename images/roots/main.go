// Command roots prints the certificate authorities of the images, for the Containerfile.
package main

import (
	"log"
	"os"

	"github.com/nightshift/nightshift/images"
)

func main() {
	if _, err := os.Stdout.Write(images.Roots()); err != nil {
		log.Fatal(err)
	}
}
