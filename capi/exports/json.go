package exports

// #include "headrace.h"
import "C"

import (
	"bytes"
	"encoding/json"
	"strings"
)

//export jsonItems
func jsonItems(text *C.char, out **C.char, size *C.size_t, cerr *C.hr_error) C.hr_status {
	return convertJSON(text, out, size, cerr, func(value []byte) (string, error) {
		if !json.Valid(value) || value[0] != '[' && value[0] != '{' {
			return "", invalid("%.60q is not a list or an object in JSON", value)
		}
		// The value is valid, so one byte of punctuation comes before each item, and a name parses as any value does.
		var items strings.Builder
		for rest := bytes.TrimSpace(value[1:]); len(rest) > 1; {
			decoder := json.NewDecoder(bytes.NewReader(rest))
			var item json.RawMessage
			if err := decoder.Decode(&item); err != nil {
				return "", err
			}
			items.Write(item)
			items.WriteByte(0)
			rest = bytes.TrimSpace(rest[decoder.InputOffset():])[1:]
		}
		return items.String(), nil
	})
}

//export jsonString
func jsonString(text *C.char, out **C.char, size *C.size_t, cerr *C.hr_error) C.hr_status {
	return convertJSON(text, out, size, cerr, func(value []byte) (string, error) {
		var unquoted string
		if json.Unmarshal(value, &unquoted) != nil || value[0] != '"' {
			return "", invalid("%.60q is not a string in JSON", value)
		}
		return unquoted, nil
	})
}

// convertJSON gives convert a value without the space around it, and returns the result to C.
func convertJSON(text *C.char, out **C.char, size *C.size_t, cerr *C.hr_error, convert func([]byte) (string, error)) C.hr_status {
	return guard(cerr, func() error {
		if text == nil || out == nil || size == nil {
			return errNull
		}
		result, err := convert(bytes.TrimSpace([]byte(C.GoString(text))))
		if err != nil {
			return err
		}
		*size = C.size_t(len(result))
		return putText(out, result)
	})
}
