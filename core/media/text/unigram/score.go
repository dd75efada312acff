package unigram

import (
	"bytes"
	"math"
	"strconv"
)

// score reads a number of JSON.
//
// The reference's parser does not round correctly: it takes the digits that fit in 64 bits, makes a float of those, and
// scales that by a power of ten. The last bit decides between paths such as "..", "." and ".", "..", so a file's scores
// must be read in the same way. Those of a tokenizer in memory were printed exactly, and are read exactly.
func score(number []byte, exact bool) (float64, error) {
	value, err := strconv.ParseFloat(string(number), 64)
	if err != nil || bytes.ContainsAny(number, "nNxX_") { // Go also reads "inf", "nan" and hexadecimal.
		return 0, strconv.ErrSyntax
	}
	if exact || value == 0 {
		return value, nil
	}
	var digits uint64
	exponent, inFraction, isFull := 0, false, false
	for i, c := range number {
		if c == 'e' || c == 'E' {
			written, _ := strconv.Atoi(string(number[i+1:]))
			exponent += written
			break
		}
		if c == '.' {
			inFraction, isFull = true, false
		}
		if c < '0' {
			continue
		}
		if isFull = isFull || digits > (math.MaxUint64-uint64(c-'0'))/10; !isFull {
			digits = 10*digits + uint64(c-'0')
		}
		if isFull && !inFraction {
			exponent++
		} else if !isFull && inFraction {
			exponent--
		}
	}
	scaled := math.Copysign(float64(digits), value)
	if exponent >= 0 {
		return scaled * powerOfTen(exponent), nil
	}
	for ; exponent < -308; exponent += 308 {
		scaled /= 1e308
	}
	return scaled / powerOfTen(-exponent), nil
}

// powerOfTen rounds correctly, which math.Pow10 does only for small powers.
func powerOfTen(n int) float64 {
	if n < 32 {
		return math.Pow10(n)
	}
	power, _ := strconv.ParseFloat("1e"+strconv.Itoa(n), 64)
	return power
}
