package task

import (
	"fmt"
	"reflect"
	"regexp"
	"time"
)

// A setting gives a length of time as a number, with the unit in its name.
var unitInName = regexp.MustCompile(`(?i)(seconds|minutes|hours|days)$`)

// checkDuration refuses a length of time below zero, which would end a wait at once or make everything look old.
func checkDuration(name string, value reflect.Value) error {
	isDuration := value.Type() == reflect.TypeFor[time.Duration]() || unitInName.MatchString(name)
	isNegative := (value.CanInt() && value.Int() < 0) || (value.CanFloat() && value.Float() < 0)
	if isDuration && isNegative {
		return fmt.Errorf("%s is %v, and a duration cannot be negative", name, value)
	}
	return nil
}
