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
)

// pack writes dir as a gzipped tar.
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
		}
		if err != nil {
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

// unpack writes an archive that has passed check over what is in dir.
func unpack(compressed io.Reader, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return walk(compressed, func(entry *tar.Header, content io.Reader) error { return unpackEntry(root, entry, content) })
}

func unpackEntry(root *os.Root, entry *tar.Header, content io.Reader) error {
	mode := entry.FileInfo().Mode().Perm()
	if entry.Typeflag == tar.TypeDir {
		return root.MkdirAll(entry.Name, mode|0o700) // Its entries must be writable.
	}
	if err := root.MkdirAll(path.Dir(entry.Name), 0o777); err != nil {
		return err
	}
	// An old link of this name is replaced, not written through.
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
	return errors.Join(err, file.Chmod(mode), file.Close()) // Chmod undoes the umask.
}
