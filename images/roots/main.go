// Command roots prints the certificate authorities of the images, for the Containerfile.
package main

import (
	"fmt"

	"github.com/nightshift/nightshift/images"
)

func main() { fmt.Print(string(images.Roots())) }
