package describe_test

import (
	"strconv"
	"testing"

	"headrace/core/optest"
)

func TestDescribe(t *testing.T) {
	const figures = `"columns":{"value":{"dtype":"int64","count":3,"nulls":0,"min":0,"max":2,"mean":1.0,"std":1.0,`
	optest.Run(t, []optest.Case{
		{
			Name: "looks beneath batches", Input: 3,
			Steps: `{"op": "batch", "n": 1}, {"op": "batch", "n": 2}, {"op": "describe", "max_vocabulary": 3}`,
			Want:  strconv.Quote(`{"rows":3,"max_vocabulary":3,` + figures + `"vocabulary":[0,1,2],"counts":[1,1,1]}}}`),
		},
		{
			Name: "gives up a vocabulary past its limit", Input: 3,
			Steps: `{"op": "describe", "max_vocabulary": 2}`,
			Want:  strconv.Quote(`{"rows":3,"max_vocabulary":2,` + figures + `"vocabulary_too_large":true}}}`),
		},
		{
			Name: "lists the columns of no rows", Input: 3,
			Steps: `{"op": "take", "n": 0}, {"op": "describe", "max_vocabulary": 2}`,
			Want:  strconv.Quote(`{"rows":0,"max_vocabulary":2,"columns":{"value":{"dtype":"int64","count":0,"nulls":0,"vocabulary":[],"counts":[]}}}`),
		},
	})
}
