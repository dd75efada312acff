package storage

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPanicWhileFilesAreMeasuredIsAnError(t *testing.T) {
	err := measure(make([]File, 2000), func(string) (status, error) { panic("no luck") })
	require.ErrorContains(t, err, "internal error, please report it: no luck")
}
