package expr

import "fmt"

func (v *value) index(position int) (*value, error) {
	return nil, fmt.Errorf("%s has no entry %d", v, position)
}
