package task

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
)

// usualBudget is what all of a step's results may take, encoded. The kubelet shares 12 KiB among a pod's containers and
// cuts what is longer, which leaves each of five steps 2,048 bytes, less Tekton's own entries. A pod with more steps
// tells them their smaller share.
const usualBudget = 1900

func (l *commandLine) resultBudget() int { return cmp.Or(l.common.ResultsBudget, usualBudget) }

// A result has the form in which Tekton puts it in the step's termination message.
type result struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Type  int    `json:"type"`
}

// ResultsFit reports whether Tekton would keep the results as they now stand. A task whose results grow with its
// input shortens them until they do.
func (e *Env) ResultsFit() bool {
	results, err := encodeResults(e.line.spec.Results)
	return err == nil && fit(results, e.line.resultBudget())
}

func fit(results []result, budget int) bool {
	message, _ := json.Marshal(results)
	return len(message) < budget
}

func encodeResults(declared any) (results []result, err error) {
	for field, value := range fieldsOf(declared) {
		text := value.String()
		if value.Kind() != reflect.String {
			encoded, failure := json.Marshal(value.Interface())
			text = string(encoded)
			err = errors.Join(err, failure)
		}
		results = append(results, result{Key: field.Tag.Get("name"), Value: text, Type: 1})
	}
	return results, err
}

// shorten empties the longest results until the rest fit, and returns an error that names each.
func shorten(results []result, budget int) (err error) {
	for !fit(results, budget) {
		longest := slices.MaxFunc(results, func(a, b result) int { return len(a.Value) - len(b.Value) })
		if longest.Value == "" {
			return fmt.Errorf("the results' names alone take more than the %d bytes that Tekton keeps", budget)
		}
		results[slices.Index(results, longest)].Value = ""
		err = errors.Join(err, fmt.Errorf("result %s is %d bytes long, and Tekton keeps %d for all results together: "+
			"use shorter names and paths", longest.Key, len(longest.Value), budget))
	}
	return err
}

// writeResults writes every result to --results-dir. Without that flag it prints them, unless the usage was wrong or
// the task has standard output to itself.
func (l *commandLine) writeResults(stdout io.Writer, wrongUsage bool) error {
	results, err := encodeResults(l.spec.Results)
	err = errors.Join(err, shorten(results, l.resultBudget()))
	if dir := l.common.ResultsDir; dir != "" {
		err = errors.Join(err, os.MkdirAll(dir, 0o777))
		for _, r := range results {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, r.Key), []byte(r.Value), 0o666))
		}
	} else if !wrongUsage && !l.standalone() {
		for _, r := range results {
			fmt.Fprintln(stdout, SafeLine(r.Key+"="+r.Value))
		}
	}
	return err
}
