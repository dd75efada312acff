package ops

import (
	"fmt"
	"math"
)

// Autotune, as a width or a depth, leaves the choice to the engine.
const Autotune = -1

// CheckTunable checks an argument that is a count, Autotune, or not given.
func CheckTunable(name string, value *int) error {
	if value != nil && *value < 1 && *value != Autotune {
		return fmt.Errorf("%s is %d; it must be 1 or more, or AUTOTUNE", name, *value)
	}
	return nil
}

// MostCalls keeps a mistyped width from using up the process's threads.
const MostCalls = 1024

// Tuned reports whether an argument is Autotune.
func Tuned(parallelCalls *int) bool { return parallelCalls != nil && *parallelCalls == Autotune }

// OrZero returns an argument, or zero if it was not given.
func OrZero[T any](argument *T) (value T) {
	if argument != nil {
		value = *argument
	}
	return value
}

// OrNone words an argument for a step's identity.
func OrNone[T any](value *T) string {
	if value == nil {
		return "None"
	}
	return fmt.Sprint(*value)
}

// AllIfNegative returns a count in which -1 stands for no limit.
func AllIfNegative(count int64) int64 {
	if count < 0 {
		return math.MaxInt64
	}
	return count
}
