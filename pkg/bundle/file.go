package bundle

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxFile = 16 << 20
	bom     = "\ufeff"
)

// A file is held as it was saved, with any byte order mark and carriage returns.
type file struct {
	path, newName string
	before, after string
}

func readFile(path string) (*file, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, fmt.Errorf("%s is not a plain file of at most 16 MiB", path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(content) {
		return nil, fmt.Errorf("%s is not UTF-8: save it as UTF-8", path)
	}
	return &file{path: path, newName: filepath.Base(path), before: string(content), after: string(content)}, nil
}

// textStart returns the offset that follows the byte order mark, which is 0 if there is none.
func (f *file) textStart() int {
	if strings.HasPrefix(f.before, bom) {
		return len(bom)
	}
	return 0
}

// trimmed returns the text without a byte order mark, and without the white space around it.
func (f *file) trimmed() string { return strings.TrimSpace(f.before[f.textStart():]) }

// A splice replaces the bytes from start to end of a file as it was read.
type splice struct {
	start, end int
	text       string
}

// apply works from the end of the file, so that no splice moves the place of the next.
func (f *file) apply(splices []splice) {
	slices.SortFunc(splices, func(a, b splice) int { return cmp.Or(b.start-a.start, b.end-a.end) })
	f.after = f.before
	for _, s := range slices.Compact(splices) {
		f.after = f.after[:s.start] + s.text + f.after[s.end:]
	}
}
