package document

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// Merge combines two values as Konflux's collect-data does. Objects merge key by key; two lists give their sorted
// union; otherwise the strong value wins, unless it is null. Neither argument is changed.
func Merge(weak, strong any) any {
	switch strong := strong.(type) {
	case nil:
		return weak
	case Object:
		if weak, ok := weak.(Object); ok {
			return mergeKeys(weak, strong, Merge)
		}
	case []any:
		if weak, ok := weak.([]any); ok {
			return sortedUnion(weak, strong)
		}
	}
	return strong
}

func sortedUnion(a, b []any) []any {
	union := make([]any, 0, len(a)+len(b)) // Even when empty it is a list, not null.
	union = append(union, a...)
	union = append(union, b...)
	slices.SortStableFunc(union, compare)
	return slices.CompactFunc(union, func(x, y any) bool { return compare(x, y) == 0 })
}

// Overlay combines two values as jq's * does. Objects merge key by key; otherwise the later value wins, even null.
func Overlay(earlier, later any) any {
	earlierObject, earlierIsObject := earlier.(Object)
	laterObject, laterIsObject := later.(Object)
	if earlierIsObject && laterIsObject {
		return mergeKeys(earlierObject, laterObject, Overlay)
	}
	return later
}

// mergeKeys returns a new object with the keys of both. merge gives the value of each key that b has.
func mergeKeys(a, b Object, merge func(a, b any) any) Object {
	merged := make(Object, len(a)+len(b))
	maps.Copy(merged, a)
	for key, value := range b {
		merged[key] = merge(a[key], value)
	}
	return merged
}

// compare orders two values as jq does: by type, then by value.
func compare(a, b any) int {
	if order := cmp.Compare(typeOrder(a), typeOrder(b)); order != 0 {
		return order
	}
	switch a := a.(type) {
	case json.Number:
		x, _ := a.Float64()
		y, _ := b.(json.Number).Float64()
		return cmp.Compare(x, y)
	case string:
		return cmp.Compare(a, b.(string))
	case []any:
		return slices.CompareFunc(a, b.([]any), compare)
	case Object:
		return compareObjects(a, b.(Object))
	}
	return 0
}

// compareObjects orders by the sorted keys, then by their values.
func compareObjects(a, b Object) int {
	keys := slices.Sorted(maps.Keys(a))
	if order := slices.Compare(keys, slices.Sorted(maps.Keys(b))); order != 0 {
		return order
	}
	for _, key := range keys {
		if order := compare(a[key], b[key]); order != 0 {
			return order
		}
	}
	return 0
}

// typeOrder returns the place of a value in the order null, false, true, numbers, text, lists, objects.
func typeOrder(value any) int {
	switch value := value.(type) {
	case nil:
		return 0
	case bool:
		if value {
			return 2
		}
		return 1
	case json.Number:
		return 3
	case string:
		return 4
	case []any:
		return 5
	}
	return 6
}
