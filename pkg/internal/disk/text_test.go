package disk_test

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/disk"
)

func Example() {
	text, _ := disk.DecodeText(strings.NewReader("\xff\xfeo\x00k\x00"), "a file from PowerShell", 1<<20)
	fmt.Println(string(text))
	_, err := disk.DecodeText(bytes.NewReader(make([]byte, 2<<20)), "large.yaml", 1<<20)
	fmt.Println(err)
	// Output:
	// ok
	// large.yaml is larger than the limit of 1 MiB
}
