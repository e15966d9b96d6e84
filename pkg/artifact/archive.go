package artifact

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

func pack(out io.Writer, dir string) error {
	compressor, _ := gzip.NewWriterLevel(out, gzip.BestSpeed)
	archive := tar.NewWriter(compressor)
	if err := archive.AddFS(os.DirFS(dir)); err != nil {
		return err
	}
	return errors.Join(archive.Close(), compressor.Close())
}

// walk calls visit for each entry, with its name cleaned.
func walk(compressed io.Reader, visit func(*tar.Header, io.Reader) error) error {
	plain, err := gzip.NewReader(compressed)
	if err != nil {
		return fmt.Errorf("it is not a gzipped tar: %w", err)
	}
	archive := tar.NewReader(plain)
	for {
		entry, err := archive.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if entry.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		entry.Name = path.Clean(entry.Name)
		if err := visit(entry, archive); err != nil {
			return err
		}
	}
}

// check refuses an archive that is too large, or that could reach outside the directory it is unpacked in.
func check(compressed io.Reader) error {
	var size int64
	var paths []string
	symlinks := map[string]bool{}
	err := walk(compressed, func(entry *tar.Header, _ io.Reader) error {
		paths = append(paths, entry.Name)
		if size += min(entry.Size, maxBytes+1); size > maxBytes || len(paths) > maxEntries {
			return errTooLarge
		}
		if !filepath.IsLocal(entry.Name) {
			return fmt.Errorf("the entry %q leaves the directory", entry.Name)
		}
		inside := true
		switch entry.Typeflag {
		case tar.TypeReg, tar.TypeDir:
		case tar.TypeSymlink:
			symlinks[entry.Name] = true
			inside = climbsOnlyFirst(entry.Linkname) && !path.IsAbs(entry.Linkname) &&
				filepath.IsLocal(path.Join(path.Dir(entry.Name), entry.Linkname))
		case tar.TypeLink:
			// A hard link to a symlink is that symlink in another place, where it may point elsewhere.
			inside = filepath.IsLocal(entry.Linkname) && !symlinks[path.Clean(entry.Linkname)]
			paths = append(paths, path.Clean(entry.Linkname))
		default:
			return fmt.Errorf("the entry %q is not a file, a directory or a link", entry.Name)
		}
		if !inside {
			return fmt.Errorf("the link %q to %q leaves the directory", entry.Name, entry.Linkname)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, name := range paths {
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			if symlinks[parent] {
				return fmt.Errorf("the entry %q goes through the link %q", name, parent)
			}
		}
	}
	return nil
}

// climbsOnlyFirst is false for "a/..", which means different places on paper and on disk when a is a link.
func climbsOnlyFirst(target string) bool {
	parts := strings.Split(target, "/")
	firstName := slices.IndexFunc(parts, func(part string) bool { return part != ".." && part != "." })
	return firstName < 0 || !slices.Contains(parts[firstName:], "..")
}

func unpack(compressed io.Reader, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return walk(compressed, func(entry *tar.Header, content io.Reader) error {
		mode := entry.FileInfo().Mode().Perm()
		if entry.Typeflag == tar.TypeDir {
			return root.MkdirAll(entry.Name, mode|0o700)
		}
		if err := root.MkdirAll(path.Dir(entry.Name), 0o777); err != nil {
			return err
		}
		if err := root.Remove(entry.Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		switch entry.Typeflag {
		case tar.TypeSymlink:
			return root.Symlink(entry.Linkname, entry.Name)
		case tar.TypeLink:
			return root.Link(entry.Linkname, entry.Name)
		}
		file, err := root.OpenFile(entry.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Chmod(mode), file.Close())
	})
}
