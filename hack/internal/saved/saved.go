// Package saved reads Kubernetes objects as people save them: YAML or JSON, one or many, in Lists, files,
// directories or standard input, from any editor.
package saved

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

const maxFile = 64 << 20

// Read returns the objects in paths. "-" is stdin, and a directory stands for its YAML and JSON files.
func Read(paths []string, stdin io.Reader) (objects []*unstructured.Unstructured, err error) {
	type origin struct {
		file   string
		object *unstructured.Unstructured
	}
	seen := map[string]origin{}
	for _, file := range expand(paths) {
		found, err := readFile(file, stdin)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", file, err)
		}
		for _, object := range found {
			if object.GroupVersionKind().Group == "kustomize.config.k8s.io" {
				continue // It lies beside the objects in a GitOps repository, and is not one.
			}
			id := fmt.Sprintf("%s %s/%s", object.GroupVersionKind().GroupKind(), object.GetNamespace(), object.GetName())
			first, twice := seen[id]
			if !twice || object.GetName() == "" {
				seen[id] = origin{file, object}
				objects = append(objects, object)
			} else if !reflect.DeepEqual(first.object, object) {
				return nil, fmt.Errorf("%s is in both %s and %s, and the two differ: keep one", id, first.file, file)
			}
		}
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("there is no Kubernetes object in %s", strings.Join(paths, ", "))
	}
	return objects, nil
}

func expand(paths []string) (files []string) {
	for _, path := range paths {
		entries, err := os.ReadDir(path)
		if err != nil || path == "-" {
			files = append(files, path)
			continue
		}
		for _, entry := range entries {
			extension := strings.ToLower(filepath.Ext(entry.Name()))
			if slices.Contains([]string{".yaml", ".yml", ".json"}, extension) && !strings.HasPrefix(entry.Name(), ".") {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	return files
}

// Text returns a file, or stdin for "-", as UTF-8 without a byte order mark.
func Text(path string, stdin io.Reader) ([]byte, error) {
	content, err := Bytes(path, stdin)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	return content, err
}

// Bytes returns a file, or stdin for "-", as it is.
func Bytes(path string, stdin io.Reader) ([]byte, error) {
	in := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	text, err := io.ReadAll(io.LimitReader(in, maxFile+1))
	if len(text) > maxFile {
		return nil, fmt.Errorf("%s is larger than the limit of 64 MiB", path)
	}
	return text, err
}

func readFile(path string, stdin io.Reader) (objects []*unstructured.Unstructured, err error) {
	text, err := Text(path, stdin)
	if err != nil {
		return nil, err
	}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for n := 1; ; n++ {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		var values []any
		if err == nil {
			values, err = parse(document)
		}
		if err == nil {
			objects, err = flatten(objects, values, &unstructured.Unstructured{})
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", n, err)
		}
	}
}

// parse reads one YAML document, or a run of JSON values such as jq prints.
func parse(document []byte) (values []any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	for {
		var raw json.RawMessage
		var value any
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		if err != nil || kjson.Unmarshal(raw, &value) != nil {
			break // It is not JSON.
		}
		values = append(values, value)
	}
	// Strictly, since objects with no --- between them are one object with repeated keys.
	text, err := yaml.YAMLToJSONStrict(document)
	if err != nil {
		return nil, err
	}
	var value any
	err = kjson.Unmarshal(text, &value)
	return []any{value}, err
}

// flatten appends values to objects, opening any list among them. The items of a typed list may leave their kind out.
func flatten(
	objects []*unstructured.Unstructured, values []any, list *unstructured.Unstructured,
) (_ []*unstructured.Unstructured, err error) {
	for _, value := range values {
		switch value := value.(type) {
		case nil:
		case []any:
			objects, err = flatten(objects, value, list)
		case map[string]any:
			object := &unstructured.Unstructured{Object: value}
			if object.GetKind() == "" {
				object.SetKind(strings.TrimSuffix(list.GetKind(), "List"))
				object.SetAPIVersion(list.GetAPIVersion())
			}
			switch {
			case strings.HasSuffix(object.GetKind(), "List"):
				items, _ := value["items"].([]any)
				objects, err = flatten(objects, items, object)
			case object.GetKind() == "" || object.GetAPIVersion() == "":
				err = errors.New("it has no kind or no apiVersion, so it is not a Kubernetes object")
			default:
				objects = append(objects, object)
			}
		default:
			err = errors.New("it is not a Kubernetes object: save it with -o yaml or -o json")
		}
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}
