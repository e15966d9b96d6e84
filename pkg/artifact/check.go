package artifact

import (
	"archive/tar"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"
)

// check refuses an archive that is too large, or that could reach outside the directory it is unpacked in.
func check(compressed io.Reader) error {
	seen := listing{symlinks: map[string]bool{}}
	err := walk(compressed, func(entry *tar.Header, _ io.Reader) error { return seen.add(entry) })
	if err != nil {
		return err
	}
	for _, name := range seen.paths {
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			if seen.symlinks[parent] {
				return fmt.Errorf("the entry %q goes through the link %q", name, parent)
			}
		}
	}
	return nil
}

// A listing is what has been seen of an archive so far.
type listing struct {
	size int64
	// paths are the entries' names, and the targets of hard links.
	paths    []string
	symlinks map[string]bool
}

func (l *listing) add(entry *tar.Header) error {
	l.paths = append(l.paths, entry.Name)
	size := max(entry.Size, 0) // A directory or a link may claim any size.
	if size > maxBytes-l.size || len(l.paths) > maxEntries {
		return errTooLarge
	}
	l.size += size
	if !filepath.IsLocal(entry.Name) {
		return fmt.Errorf("the entry %q leaves the directory", entry.Name)
	}
	var staysInside bool
	switch entry.Typeflag {
	case tar.TypeReg, tar.TypeDir:
		return nil
	case tar.TypeSymlink:
		l.symlinks[entry.Name] = true
		staysInside = symlinkStaysInside(entry.Name, entry.Linkname)
	case tar.TypeLink:
		target := path.Clean(entry.Linkname)
		l.paths = append(l.paths, target)
		// A hard link to a symlink is that symlink in another place, where it may point elsewhere.
		staysInside = filepath.IsLocal(entry.Linkname) && !l.symlinks[target]
	default:
		return fmt.Errorf("the entry %q is not a file, a directory or a link", entry.Name)
	}
	if !staysInside {
		return fmt.Errorf("the link %q to %q leaves the directory", entry.Name, entry.Linkname)
	}
	return nil
}

func symlinkStaysInside(name, target string) bool {
	if path.IsAbs(target) || goesUpAfterAName(target) {
		return false
	}
	return filepath.IsLocal(path.Join(path.Dir(name), target))
}

// goesUpAfterAName is true for a target such as "a/..". If a is a link, the text does not show where that leads.
func goesUpAfterAName(target string) bool {
	afterAName := false
	for part := range strings.SplitSeq(target, "/") {
		if part == ".." && afterAName {
			return true
		}
		if part != ".." && part != "." {
			afterAName = true
		}
	}
	return false
}
