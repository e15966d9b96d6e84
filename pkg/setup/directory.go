package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/nightshift/nightshift/pkg/internal/disk"
	"github.com/nightshift/nightshift/pkg/manifest"
)

// header begins each rendered file, and tells it from one that someone else has written.
const header = "# Written by `nightshift render`. Edit " + FileName + ", and not this file.\n"

// ErrNotOurs matches the refusal to replace a file that was not rendered.
var ErrNotOurs = errors.New("was not written by nightshift render")

// Changes returns those of the rendered files that differ under dir. It leaves out any that would delete someone
// else's file, and refuses to replace one.
func Changes(rendered manifest.Files, dir string) (manifest.Files, error) {
	changes := manifest.Files{}
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		old, err := disk.ReadText(filepath.Join(dir, name), 64<<20)
		old = bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")) // Git may check it out so.
		switch wanted, isOurs := rendered[name], bytes.HasPrefix(old, []byte(header)); {
		case errors.Is(err, fs.ErrNotExist):
			if wanted != nil {
				changes[name] = wanted
			}
		case wanted == nil && !isOurs:
		case err != nil:
			return nil, err
		case !isOurs:
			return nil, fmt.Errorf("%s %w, so nothing is written: move it away, or work in a directory of its own",
				filepath.Join(dir, name), ErrNotOurs)
		case !bytes.Equal(old, wanted):
			changes[name] = wanted
		}
	}
	return changes, nil
}

// Objects returns those in the rendered files of one directory.
func Objects(rendered manifest.Files, dir string) (objects []*unstructured.Unstructured) {
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if path.Dir(name) != dir || path.Base(name) == "kustomization.yaml" {
			continue
		}
		decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(rendered[name]))
		// What was just rendered has no error but its end.
		for object := new(unstructured.Unstructured); decoder.Decode(object) == nil; object = new(unstructured.Unstructured) {
			objects = append(objects, object)
		}
	}
	return objects
}
