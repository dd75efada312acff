package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// An argument is one named argument of a definition.
type argument struct {
	name              string
	index             []int // Of its field.
	required, neutral bool
	byDefault         string // Its text in an identity, if it is optional.
}

// argumentsOf lists an Op's arguments in the order of its fields.
func argumentsOf(op Op) (all []argument) {
	t := reflect.TypeOf(op)
	if t.Kind() != reflect.Pointer {
		return nil
	}
	for _, f := range reflect.VisibleFields(t.Elem()) {
		if name, role := f.Tag.Get("json"), f.Tag.Get("expr"); name != "" {
			a := argument{name: name, index: f.Index, required: role == "required", neutral: role == "neutral"}
			if !a.required {
				a.byDefault = spell(a.of(op))
			}
			all = append(all, a)
		}
	}
	return all
}

func (a *argument) of(op Op) reflect.Value { return reflect.ValueOf(op).Elem().FieldByIndex(a.index) }

// bind returns d's Op with the given arguments in place of the defaults. A null is as good as none.
func (d *definition) bind(given map[string]json.RawMessage) (Op, error) {
	op, arguments := d.Op, d.arguments()
	if defaults := reflect.ValueOf(op); defaults.Kind() == reflect.Pointer {
		fresh := reflect.New(defaults.Type().Elem())
		fresh.Elem().Set(defaults.Elem())
		op = fresh.Interface().(Op)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := slices.IndexFunc(arguments, func(a argument) bool { return a.name == name })
		if i < 0 {
			names := []string{}
			for _, a := range arguments {
				names = append(names, a.name)
			}
			return nil, fmt.Errorf("%s has no argument %q; it takes %q", d.Name, name, names)
		}
		if text := given[name]; string(text) == "null" {
			delete(given, name)
		} else if err := arguments[i].set(op, text); err != nil {
			return nil, fmt.Errorf("%s: %s cannot be %.60s: %w", d.Name, name, text, err)
		}
	}
	for _, a := range arguments {
		if a.required && given[a.name] == nil {
			return nil, fmt.Errorf("%s needs the argument %q", d.Name, a.name)
		}
	}
	return op, nil
}

// set decodes into a new value, since the default's memory is shared. An empty list or string leaves the default.
func (a *argument) set(op Op, text json.RawMessage) error {
	field := a.of(op)
	value := reflect.New(field.Type()).Elem()
	err := json.Unmarshal(text, value.Addr().Interface())
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
		return fmt.Errorf("expected %s", mismatch.Type)
	}
	if k := value.Kind(); k != reflect.Slice && k != reflect.String || value.Len() > 0 {
		field.Set(value)
	}
	return err
}

// OneOrMore is an argument that is a list of numbers, where a bare number stands for a list of one.
type OneOrMore[T int | float64] []T

// UnmarshalJSON implements json.Unmarshaler.
func (l *OneOrMore[T]) UnmarshalJSON(text []byte) error {
	if text[0] == '[' {
		return json.Unmarshal(text, (*[]T)(l))
	}
	*l = make(OneOrMore[T], 1)
	return json.Unmarshal(text, &(*l)[0])
}

// Identity implements Identifier.
func (l OneOrMore[T]) Identity() string {
	if len(l) == 1 {
		return spell(reflect.ValueOf(l[0]))
	}
	return spell(reflect.ValueOf([]T(l)))
}
