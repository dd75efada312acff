package tokenizer

import (
	"bytes"
	"compress/zlib"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"weak"

	"golang.org/x/sync/singleflight"
)

// A Source is a tokenizer as a plan gives it: the path of a tokenizer.json or of its folder, or a snapshot.
type Source struct {
	path     string
	snapshot *snapshot
}

// A snapshot is a tokenizer that was alive in the host, as it wrote itself.
type snapshot struct {
	Zlib               []byte `json:"zlib"` // Its JSON, which would be slow to pass around as it is.
	SplitSpecialTokens bool   `json:"split_special_tokens"`
	TruncationSide     string `json:"truncation_side"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Source) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &s.path)
	}
	if decodeStrictly(text, &s.snapshot) != nil || s.snapshot.Zlib == nil {
		return errors.New(`expected the path of a tokenizer.json or of its folder, or {"zlib": base64}`)
	}
	return nil
}

// Load returns the tokenizer. Sources with the same contents share one, for as long as anybody holds it.
func (s *Source) Load() (*Tokenizer, error) {
	if s.snapshot != nil {
		t, err := s.snapshot.load()
		if err != nil {
			return nil, fmt.Errorf("the tokenizer: %w", err)
		}
		return t, nil
	}
	found, err := readFiles(s.path)
	if err != nil {
		return nil, err
	}
	t, err := shared(found.load, found.tokenizer, found.config, found.specialTokens, found.addedTokens)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.path, err)
	}
	return t, nil
}

func (s *snapshot) load() (*Tokenizer, error) {
	return shared(func() (*Tokenizer, error) {
		var text []byte
		inflated, err := zlib.NewReader(bytes.NewReader(s.Zlib))
		if err == nil {
			text, err = io.ReadAll(io.LimitReader(inflated, largestFile+1))
		}
		if err != nil {
			return nil, fmt.Errorf("its copy in the plan is damaged (%w); save the plan again", err)
		} else if len(text) > largestFile {
			return nil, errTooLarge
		}
		return parse(text, &settings{SplitSpecialTokens: s.SplitSpecialTokens, TruncationSide: s.TruncationSide, live: true})
	}, s.Zlib, fmt.Append(nil, s.SplitSpecialTokens, s.TruncationSide))
}

var (
	loaded  sync.Map // A weak pointer to each tokenizer, by the digest of its source.
	loading singleflight.Group
)

// shared calls load unless a tokenizer from the same contents is still in use.
func shared(load func() (*Tokenizer, error), contents ...[]byte) (*Tokenizer, error) {
	key := digestOf(contents...)
	t, err, _ := loading.Do(key, func() (any, error) {
		if known, ok := loaded.Load(key); ok {
			if t := known.(weak.Pointer[Tokenizer]).Value(); t != nil {
				return t, nil
			}
		}
		t, err := load()
		if err == nil {
			pointer := weak.Make(t)
			loaded.Store(key, pointer)
			runtime.AddCleanup(t, func(key string) { loaded.CompareAndDelete(key, pointer) }, key)
		}
		return t, err
	})
	return t.(*Tokenizer), err
}

func digestOf(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintln(hash, len(part))
		hash.Write(part)
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}
